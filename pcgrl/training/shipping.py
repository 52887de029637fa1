"""`python -m pcgrl.training.shipping RUN`: make a run's best model the generator of its game."""

import platform
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from pcgrl.core import InputError
from pcgrl.engine import Task
from pcgrl.evaluation.scorecard import evaluate_policy
from pcgrl.evaluation.variety import Variety
from pcgrl.generation.stream import LevelStream
from pcgrl.models import runs
from pcgrl.models.model import load_model, load_trainer_state
from pcgrl.models.shipped import CARD, CARD_FORMAT_VERSION, FOLDER
from pcgrl.system.settings import flattened
from pcgrl.system.storage import PathLike, write_json
from pcgrl.training.config.overrides import build_config, recorded_settings

_FLAGS = ("steps", "time", "threads", "seed", "budget", "size")
_LEADING = ("algorithm", "network.sees", "size")


def ship(
    run: PathLike,
    into: Path = FOLDER,
    episodes: int = 1000,
    levels: int = 500,
    seconds: float = 600,
) -> Path:
    """Scores the best model of `run`, writes it with its card under `into`, and returns its folder.

    Raises InputError unless it is a wide policy for a built-in game.
    """
    model, latest = load_model(run), Path(run, runs.LATEST)
    problem = model.task.problem
    if problem.record() or model.task.representation.has_cursor:
        raise InputError(f"{run} is not a wide policy for a built-in game")
    task = Task.create(problem, budget=model.task.budget, starts="generate")
    stream = LevelStream(task, model, levels, source="", method="policy", seconds=seconds)
    variety = Variety()
    for level in stream:
        variety.add(level)
    card = {
        "format_version": CARD_FORMAT_VERSION,
        "command": command_of(run),
        "seconds": round(load_trainer_state(latest, load_model(latest)).bookmark.seconds),
        "machine": f"{platform.system()} {platform.machine()}",
        "evaluate": evaluate_policy(task, model, episodes=episodes),
        "generate": {
            "levels": variety.count,
            "attempts": stream.attempts,
            "distinct": stream.made / max(1, stream.made + stream.repeats),
            "route_diversity": variety.route_diversity,
            "landmark_share": variety.landmark_share,
        },
    }
    folder = into / problem.name
    shutil.rmtree(folder, ignore_errors=True)
    model.save(folder)
    write_json(folder / CARD, card)
    return folder


def command_of(run: PathLike) -> str:
    """Returns the shortest `pcgrl train` command that gives the run's settings."""
    config = runs.read_run_config(Path(run))
    recorded = recorded_settings(config, run) | config.get(runs.MACHINE, {})
    pairing = {name: recorded[name] for name in ("problem", "representation")}
    settings, plain = flattened(recorded), flattened(build_config(pairing).model_dump())
    # The other defaults follow these.
    leading = {k: settings[k] for k in _LEADING if settings[k] != plain[k]}
    usual = flattened(build_config(pairing, leading).model_dump()) | {k: plain[k] for k in leading}
    words = ["pcgrl", "train", pairing["problem"], "-r", pairing["representation"]]
    for name in sorted(settings, key=lambda name: name not in _FLAGS):
        if settings[name] not in (usual.get(name), None):
            value = _as_typed(settings[name])
            words += [f"--{name}", value] if name in _FLAGS else ["--set", f"{name}={value}"]
    return shlex.join(words)


def _as_typed(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


if __name__ == "__main__":
    for given in sys.argv[1:]:
        print(ship(given))
