"""Where training's time goes, and what watching it costs."""

import operator
import timeit
from collections.abc import Sequence
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from pcgrl.core.errors import one_of
from pcgrl.engine.features import blank_features
from pcgrl.envs.registration import ENV_IDS
from pcgrl.models import runs
from pcgrl.models.model import Model, load_model
from pcgrl.system.processes import cores
from pcgrl.training.config.overrides import build_config
from pcgrl.training.hardware import torch_threads
from pcgrl.training.trainer import train

FORMAT_VERSION = 1
_USUAL = ("binary-wide-v0", "binary-narrow-v0", "zelda-turtle-v0", "sokoban-wide-v0")
_PAIRS = 5
_MATRIX_SIDE = 1024


def trainer_shares(
    env_ids: Sequence[str], seconds: str | float, threads: int | None = None
) -> dict[str, Any]:
    """Trains each env briefly, and returns a report of where the time went."""
    results = []
    for problem, representation in [ENV_IDS[one_of("env", e, ENV_IDS)] for e in env_ids or _USUAL]:
        with TemporaryDirectory() as folder:
            usual = build_config({"problem": problem, "representation": representation})
            # The look-ahead would count as part of the update.
            brief = {"imitation.share": 1e-9} if usual.algorithm == "imitation" else {}
            options: dict[str, Any] = {"time": seconds, "threads": threads, "settings": brief}
            run = train(problem, representation, out=folder, **options)
            config, model = runs.read_run_config(run.path), load_model(run)
        took = config[runs.MACHINE]
        operations = _operations_per_sample(model) * run.steps * config["ppo"]["n_epochs"]
        results.append(
            {
                "pairing": model.task.name,
                "threads": took["threads"],
                "precision": took["precision"],
                "steps_per_second": run.steps / run.seconds,
                **run.time_shares,
                "update_gflops": operations / (run.time_shares["update"] * run.seconds) / 1e9,
                "matmul_gflops": _matmul_rate(took["precision"], took["threads"]) / 1e9,
            }
        )
    return {"format_version": FORMAT_VERSION, "results": results}


def _operations_per_sample(model: Model) -> int:
    """The multiplications and additions of convolutions and dense layers, forward and back."""
    features = blank_features(model.task, model.sight, 1)
    with FlopCounterMode(display=False) as counter:
        output = model.network({name: torch.as_tensor(part) for name, part in features.items()})
        (output.logits.sum() + output.values.sum()).backward()
    return int(counter.get_total_flops())


def _matmul_rate(precision: str, threads: int) -> float:
    """Operations a second, in the quickest of 50 products of two square matrices."""
    matrix = torch.randn(_MATRIX_SIDE, _MATRIX_SIDE).to(getattr(torch, precision))
    # NumPy's is quicker on some processors, but it always takes every core.
    both = [matrix, matrix.numpy()] if precision == "float32" and threads >= cores() else [matrix]
    with torch_threads(threads):
        times = [timeit.repeat(partial(operator.matmul, m, m), number=1, repeat=50) for m in both]
    return 2 * _MATRIX_SIDE**3 / min(map(min, times))


def viewer_cost(front: str, time: str | float) -> dict[str, Any]:
    """Returns the median steps a second of maze trainings with the viewer and without."""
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


def _steps_per_second(front: str | None, seconds: str | float) -> float:
    settings = {"evaluations": 1, "eval_episodes": 1}
    with TemporaryDirectory() as folder:
        run = train("maze", time=seconds, out=folder, render=front, settings=settings)
    return run.steps / run.seconds
