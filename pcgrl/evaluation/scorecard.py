"""How often a generator meets the goal by itself, beside three baselines."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from pcgrl.core import Level
from pcgrl.core.arrays import Ints
from pcgrl.core.errors import checked_seed, whole_number
from pcgrl.core.policy import Policy
from pcgrl.engine import Engine, Task
from pcgrl.engine.feasibility import check_feasible
from pcgrl.engine.rollout import fresh_blocks, rollout
from pcgrl.evaluation.baselines import RandomPolicy
from pcgrl.evaluation.variety import Variety
from pcgrl.generation.search import climb

FORMAT_VERSION = 1
MAX_EPISODES = 1_000_000
_NEAR = 0.1  # of a target's end

Editor = Callable[[Engine], Iterator[Ints]]

_BASELINES: dict[str, Editor] = {
    "no_edits": lambda _: iter(()),
    "random": partial(rollout, policy=RandomPolicy()),
    "search": partial(climb, within_budget=True),
}


def evaluate_policy(
    task: Task,
    policy: Policy | None,
    *,
    episodes: int = 1000,
    seed: int = 0,
    on_level: Callable[[Level], None] | None = None,
    baselines: bool = True,
) -> dict[str, Any]:
    """One try from each fresh start: no retry, no search, no filter. With no policy, search.

    `on_level` gets every episode's last level, failed ones too. All editors get the same starts.
    """
    check_feasible(task)
    episodes, seed = whole_number("episodes", episodes, 1, MAX_EPISODES), checked_seed(seed)
    editor = _BASELINES["search"] if policy is None else partial(rollout, policy=policy)
    analysis = policy is not None and policy.needs_analysis
    figures = _figures(task, editor, analysis, episodes, seed, on_level)
    return {
        "format_version": FORMAT_VERSION,
        "problem": task.problem.name,
        "representation": task.representation.name,
        "method": "search" if policy is None else "policy",
        "size": str(task.size),
        "agents": task.agents,
        "budget": task.budget,
        "starts": task.starts,
        "targets": {name: str(wanted) for name, wanted in task.targets.items()},
        "seed": seed,
        **figures,
        "baselines": {
            name: figures if other is editor else _figures(task, other, False, episodes, seed, None)
            for name, other in _BASELINES.items()
            if baselines
        },
    }


def _figures(
    task: Task,
    editor: Editor,
    analysis: bool,
    episodes: int,
    seed: int,
    on_level: Callable[[Level], None] | None,
) -> dict[str, Any]:
    warm_up = next(fresh_blocks(task, seed, 1, analysis))
    warm_up.goal_met[:] = False
    next(editor(warm_up), None)

    good, edits, attempt, seconds = Variety(), 0, 0, 0.0
    aimed, hits = [task.problem.metric_names.index(name) for name in task.targets], [0, 0]
    started = time.perf_counter()
    for engine in fresh_blocks(task, seed, episodes, analysis):
        deque(editor(engine), maxlen=0)
        seconds += time.perf_counter() - started
        for row in range(engine.count):
            details = {
                "seed": seed,
                "attempt": attempt,
                "start": task.problem.write_rows(engine.starts[row]),
                "edits": int(engine.edits[row]),
            }
            level = engine.level(row, details)
            if level.goal_met:
                good.add(level)
            if on_level:
                on_level(level)
            attempt += 1
        edits += int(engine.edits.sum())
        values, (low, high) = engine.values[:, aimed], engine.targets[:, aimed].transpose(2, 0, 1)
        for index, slack in enumerate((0, _NEAR)):
            least, most = low * (1 - slack * np.sign(low)), high * (1 + slack * np.sign(high))
            inside = (least - 1e-9 <= values) & (values <= most + 1e-9)
            hits[index] += int(inside.all(axis=1).sum())
        started = time.perf_counter()
    return {
        "episodes": episodes,
        "success_rate": good.count / episodes,
        "hit_rate": hits[0] / episodes if aimed else None,
        "near_rate": hits[1] / episodes if aimed else None,
        "mean_edits": edits / episodes,
        "levels_per_second": good.count / seconds,
        "distinct": good.distinct,
        "route_diversity": good.route_diversity,
        "landmark_share": good.landmark_share,
    }
