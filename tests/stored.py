"""What users store, as fixtures. `python -m tests.stored tests/fixtures/vN` makes a new set."""

import contextlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import pcgrl
from pcgrl.engine import Engine
from pcgrl.evaluation.plots import read_episodes, read_progress
from pcgrl.models.sources import open_source
from pcgrl.problems import PROBLEMS
from tests.conftest import EXAMPLES, TINY

SMALL = TINY | {"envs": 2, "network.width": 4, "network.depth": 1, "optimizer.learning_rate": 0.1}
MODELS = {
    **{name: (name, "wide", {}) for name in PROBLEMS},
    "sidescroller": ("sidescroller", "wide", {"size": "30x14"}),
    "sokoban-narrow": ("sokoban", "narrow", {}),
    "binary-narrowmulti": ("binary", "narrowmulti", {"network.view": 3}),
    "crypt-turtle": ("crypt.toml", "turtle", {"network.middleware": "lstm", "network.view": 3}),
}
LEVEL_FILES = {
    "zelda.jsonl": 2, "zelda.txt": 2, "zelda.csv": 2, "zelda.npy": 2, "zelda.tmx": 1,
    "zelda.tmj": 1, "sokoban.xsb": 2,
}  # fmt: skip
SWEEP = 'format_version = 1\nproblems = ["maze"]\nsteps = 64\nepisodes = 4\n\n[settings]\n'


def make(folder):
    folder.mkdir(parents=True)
    with contextlib.chdir(folder), tempfile.TemporaryDirectory() as scratch:
        for game in ("crypt", "cliffs"):
            shutil.copy(EXAMPLES / f"{game}.toml", ".")
            pcgrl.generate(f"{game}.toml", seed=0, out=f"levels/{game}.jsonl")
        for name, count in LEVEL_FILES.items():
            pcgrl.generate(Path(name).stem, count, seed=0, out=f"levels/{name}", method="search")
        for name, (game, representation, more) in MODELS.items():
            out = Path(scratch, name)
            pcgrl.train(game, representation, steps=256, out=out, settings=SMALL | more)
            shutil.copytree(out / "best", f"models/{name}")
        pcgrl.export("models/zelda", "models/zelda.onnx")
        pcgrl.train("zelda", steps=256, out="run", settings=SMALL)
        Path("sweep.toml").write_text(SWEEP + "".join(f"{k} = {v}\n" for k, v in SMALL.items()))
        pcgrl.sweep("sweep.toml", out=Path(scratch, "sweep"))
        shutil.copytree(Path(scratch, "sweep/results"), "sweep/results")
        for unwanted in (*Path("run").glob("events.*"), *Path("run").glob(".lock")):
            unwanted.unlink()  # events name the machine, and are TensorBoard's format

        levels = {
            path.name: levels_in(path) for path in Path("levels").glob("*.*") if _is_read(path)
        }
        models = {}
        for path in Path("models").iterdir():
            engine = Engine(open_source(path).policy.task)
            engine.seed(0)
            engine.reset()
            start = list(engine.level(0).rows)
            models[path.name] = {"start": start, "logits": logits_of(path, start)}
        expected = {"levels": levels, "models": models, "run": logs_of("run")}
        Path("expected.json").write_text(json.dumps(expected, indent=1, sort_keys=True) + "\n")


def _is_read(path):
    return path.name in LEVEL_FILES or path.suffix == ".jsonl"


def levels_in(path):
    """A file is named after its game, which may be a game file in the folder above."""
    own = path.parents[1] / f"{path.stem}.toml"
    return [
        {
            "rows": list(level.rows), "metrics": dict(level.metrics), "goal_met": level.goal_met,
            "details": dict(level.details),
        }
        for level in pcgrl.read_levels(own if own.exists() else path.stem, path)
    ]  # fmt: skip


def logits_of(path, start):
    """A sample of them. They change if any input of the network does."""
    policy = open_source(path).policy
    engine = Engine(policy.task, analysis=policy.needs_analysis)
    engine.reset(level=start)
    engine.cursors[:] = 2 * policy.task.representation.has_cursor
    weights = policy.action_weights(engine, engine.all_rows).ravel()
    possible = np.log(weights[weights > 1e-30])
    return possible[:: -(-len(possible) // 8)].round(5).tolist()


def logs_of(run):
    progress, episodes = read_progress(run), read_episodes(run)
    return {
        "steps": progress["time/total_timesteps"].tolist(),
        "episodes": len(episodes),
        "edits": int(episodes["edits"].sum()),
    }


if __name__ == "__main__":
    make(Path(sys.argv[1]).absolute())
