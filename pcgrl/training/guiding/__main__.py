"""Trains the general guide: `python -m pcgrl.training.guiding RUN [KEY=VALUE]... [ship]`.

A RUN that exists goes on from its `latest/`. Under `torchrun -m`, each worker draws games of its
own. `ship` makes the run's last guide the one that comes with pcgrl.
"""

import platform
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from pcgrl.models import runs
from pcgrl.models.guide import GENERAL, load_guide, load_guide_trainer
from pcgrl.models.shipped import CARD, CARD_FORMAT_VERSION
from pcgrl.system.settings import flattened
from pcgrl.system.storage import write_json
from pcgrl.training.config.overrides import gathered
from pcgrl.training.guiding.config import GuideConfig, guide_config, recorded_guide_config
from pcgrl.training.guiding.family import HELD_OUT
from pcgrl.training.guiding.trainer import train_guide


def ship(run: Path, into: Path = GENERAL) -> None:
    """Writes the last guide of `run` with its card."""
    guide, usual = load_guide(run / runs.LATEST), flattened(dict(GuideConfig(time=1).model_dump()))
    settings = flattened(recorded_guide_config(run).model_dump())
    given = [f"{k}={v}" for k, v in settings.items() if v not in (usual.get(k), None)]
    card = {
        "format_version": CARD_FORMAT_VERSION,
        "command": shlex.join(["python", "-m", "pcgrl.training.guiding", "runs/general", *given]),
        "seconds": round(load_guide_trainer(run / runs.LATEST)[0].seconds),
        "machine": f"{platform.system()} {platform.machine()}",
        "held_out": HELD_OUT,
    }
    shutil.rmtree(into, ignore_errors=True)
    replace(guide, rate=None, rate_levels=0, search_rate=None).save(into)
    write_json(into / CARD, card)


def main(folder: str, *words: str) -> None:
    """Trains, or goes on training, with the settings in `words`."""
    run = Path(folder)
    given = gathered(None, dict(word.split("=", 1) for word in words if word != "ship"))
    resume = (run / runs.CONFIG).exists()
    done = train_guide(
        guide_config(given, run if resume else None), run, resume=resume, on_message=print,
        on_progress=lambda now: print(f"{now.fraction:.0%}", *now.phrases(), sep="  ", flush=True),
    )  # fmt: skip
    if "ship" in words and not (done.rank or done.interrupted):
        ship(run)


if __name__ == "__main__":
    main(*sys.argv[1:])
