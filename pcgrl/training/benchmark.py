"""What watching a training costs."""

from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from pcgrl.training.trainer import train

FORMAT_VERSION = 1
_PAIRS = 5


def viewer_cost(front: str, time: str | float) -> dict[str, Any]:
    """Median steps/s of short maze trainings, taken in turn with the viewer and without."""
    _steps_per_second(front, 1)  # the first training in a process is slower
    rates = [(_steps_per_second(front, time), _steps_per_second(None, time)) for _ in range(_PAIRS)]
    watched, alone = map(median, zip(*rates, strict=True))
    return {
        "format_version": FORMAT_VERSION,
        "viewer": front,
        "without": alone,
        "with": watched,
        "change": watched / alone - 1,
    }


def _steps_per_second(front: str | None, time: str | float) -> float:
    settings = {"evaluations": 1, "eval_episodes": 1}
    with TemporaryDirectory() as folder:
        run = train("maze", time=time, out=folder, render=front, settings=settings)
    return run.steps / run.seconds
