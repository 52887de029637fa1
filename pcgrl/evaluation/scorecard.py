"""How often a generator meets the goal by itself, beside other methods."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from pcgrl.core import InputError, Level
from pcgrl.core.arrays import Ints
from pcgrl.core.duration import parse_duration
from pcgrl.core.errors import checked_flag, checked_seed, one_of, whole_number
from pcgrl.engine import Engine, Task
from pcgrl.engine.feasibility import check_feasible
from pcgrl.engine.policy import Actor, AnyPolicy
from pcgrl.engine.rollout import MostLikely, fresh_blocks, rollout
from pcgrl.evaluation.baselines import RandomPolicy, greedy
from pcgrl.evaluation.progress import OnProgress, Progress
from pcgrl.evaluation.variety import Variety
from pcgrl.generation.improve.annealing import anneal
from pcgrl.generation.improve.guided import guided
from pcgrl.models.agent import Agent

FORMAT_VERSION = 1
MAX_EPISODES = 1_000_000
_NEAR = 0.1  # of a target's end
_LEAST_SECONDS, _SECONDS_PER_EPISODE = 2.0, 0.02  # of CPU, for a baseline that has no other bound
_SEARCH_STARTS = 256

Editor = Callable[[Engine], Iterator[Ints]]

BASELINES: dict[str, Editor] = {
    "no_edits": lambda _: iter(()),
    "random": partial(rollout, policy=RandomPolicy()),
    "search": partial(anneal, within_budget=True),
    "greedy": greedy,
}
# These edit any cell, whatever the representation, and try their edits with the solver first.
IGNORE_REPRESENTATION = ("search", "greedy")
BASELINES_NOTE = (
    "Search (annealing) and greedy ignore the representation: they edit any cell, and try edits "
    "with the solver. Their levels keep to the same budget."
)


def evaluate_policy(
    task: Task,
    policy: AnyPolicy | None,
    *,
    episodes: int = 1000,
    seed: int = 0,
    on_level: Callable[[Level], None] | None = None,
    baselines: bool = True,
    deterministic: bool | None = None,
    greedy_time: str | float | None = None,
    on_progress: OnProgress | None = None,
) -> dict[str, Any]:
    """Gives `policy` one try from each fresh start, with no retry, search or filter.

    With no policy it measures search. `on_level` gets every episode's last level, good or not.
    The other arguments, the result and the errors are those of `pcgrl.evaluate`.
    """
    check_feasible(task)
    episodes, seed = whole_number("episodes", episodes, 1, MAX_EPISODES), checked_seed(seed)
    seconds = _allowance(episodes, greedy_time)
    policy, deterministic = acting(policy, deterministic)
    editor = BASELINES["search"] if policy is None else partial(rollout, policy=policy)
    analysis = policy is not None and policy.needs_analysis
    methods = len(BASELINES) + 3 * (policy is not None) if baselines else 1
    progress = Progress(on_progress, methods, episodes)
    progress.begin("search" if policy is None else "policy")
    figures = _figures(task, editor, analysis, episodes, seed, on_level, progress)
    others = {
        name: figures
        if other is editor
        else evaluate_baseline(task, name, episodes, seed, seconds, progress.begin(name))
        for name, other in BASELINES.items()
        if baselines
    }
    versus = None
    if baselines and policy is not None:
        search = partial(guided, policy=policy)
        others["guided"] = _figures(
            task, search, analysis, episodes, seed, None, progress.begin("guided")
        )
        speed = _search_speed(task, episodes, seed, progress.begin("search with no budget"))
        versus = _versus_search(figures, others["search"], speed)
    return {
        "format_version": FORMAT_VERSION,
        "problem": task.problem.name,
        "preset": task.problem.record().get("preset"),
        "representation": task.representation.name,
        "method": "search" if policy is None else "policy",
        "deterministic": deterministic,
        "size": str(task.size),
        "agents": task.agents,
        "budget": task.budget,
        "starts": task.starts if isinstance(task.starts, str) else type(task.starts).__name__,
        "targets": {name: str(wanted) for name, wanted in task.targets.items()},
        "seed": seed,
        **figures,
        "baselines": others,
        "versus_search": versus,
    }


def evaluate_baseline(
    task: Task,
    name: str,
    episodes: int,
    seed: int = 0,
    greedy_time: str | float | None = None,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Returns the figures of one of BASELINES, on the starts that `evaluate_policy` takes.

    `greedy` plays only as many of them as it can in `greedy_time`, which may be none.
    """
    editor = BASELINES[one_of("baseline", name, BASELINES)]
    seconds = _allowance(episodes, greedy_time) if editor is greedy else math.inf
    return _figures(task, editor, False, episodes, seed, None, progress or Progress(), seconds)


def success_by_time(
    task: Task, editor: Editor, analysis: bool, episodes: int, seed: int
) -> list[float]:
    """Returns, for each start that `editor` makes good, the CPU seconds a start had had by then.

    The starts of a block are edited together, and share its time. `greedy` has its usual allowance.
    """
    check_feasible(task)
    episodes, seed = whole_number("episodes", episodes, 1, MAX_EPISODES), checked_seed(seed)
    most = _allowance(episodes) / episodes if editor is greedy else math.inf
    _warm_up(task, editor, analysis, seed)
    times: list[float] = []
    for engine in fresh_blocks(task, seed, episodes, analysis):
        started, before = time.process_time(), len(times)
        for _ in chain([None], editor(engine), [None]):
            spent = (time.process_time() - started) / engine.count
            times += [spent] * (before + int(np.count_nonzero(engine.goal_met)) - len(times))
            if spent > most:
                break
    return sorted(times)


def acting(
    policy: AnyPolicy | None, deterministic: bool | None
) -> tuple[AnyPolicy | None, bool | None]:
    """Returns `policy` set to sample or not, and which it does: None where that is not ours to say.

    Raises InputError if it cannot be asked for its most likely action.
    """
    if deterministic is not None:
        checked_flag("deterministic", deterministic)
    if isinstance(policy, Agent):
        agent = policy if deterministic is None else policy.acting(deterministic)
        return agent, agent.deterministic if agent.can_choose else None
    if policy is not None and not isinstance(policy, Actor):
        return MostLikely(policy) if deterministic else policy, bool(deterministic)
    if deterministic:
        raise InputError("only a policy has a most likely action, and this source has none")
    return policy, None


def _allowance(episodes: int, given: str | float | None = None) -> float:
    usual = max(_LEAST_SECONDS, _SECONDS_PER_EPISODE * episodes)
    return usual if given is None else parse_duration(given)


def _warm_up(task: Task, editor: Editor, analysis: bool, seed: int) -> None:
    """Takes a step, so that compiling is not timed."""
    engine = next(fresh_blocks(task, seed, 1, analysis))
    engine.goal_met[:] = False
    next(editor(engine), None)


def _figures(
    task: Task,
    editor: Editor,
    analysis: bool,
    episodes: int,
    seed: int,
    on_level: Callable[[Level], None] | None,
    progress: Progress,
    most_seconds: float = math.inf,
) -> dict[str, Any]:
    _warm_up(task, editor, analysis, seed)
    good, edits, played, good_starts = Variety(), 0, 0, 0
    aimed, hits = [task.problem.metric_names.index(name) for name in task.targets], [0, 0]
    wall = cpu = 0.0
    started = time.perf_counter(), time.process_time()
    for engine in fresh_blocks(task, seed, episodes, analysis, growing=most_seconds < math.inf):
        was_good, deadline = engine.goal_met.copy(), started[1] + most_seconds - cpu
        if any(time.process_time() > deadline for _ in progress.watched(engine, editor(engine))):
            break  # the whole block is dropped, as its easy levels would have ended first
        wall, cpu = wall + time.perf_counter() - started[0], cpu + time.process_time() - started[1]
        for row in range(engine.count):
            details = {
                "seed": seed,
                "attempt": played,
                "start": task.problem.write_rows(engine.starts[row]),
                "edits": int(engine.edits[row]),
            }
            level = engine.level(row, details)
            if level.goal_met:
                good.add(level)
                good_starts += int(was_good[row])
            if on_level:
                on_level(level)
            played += 1
            progress.report()
        edits += int(engine.edits.sum())
        values, (low, high) = engine.values[:, aimed], engine.targets[:, aimed].transpose(2, 0, 1)
        for index, slack in enumerate((0, _NEAR)):
            least, most = low * (1 - slack * np.sign(low)), high * (1 + slack * np.sign(high))
            inside = (least - 1e-9 <= values) & (values <= most + 1e-9)
            hits[index] += int(inside.all(axis=1).sum())
        started = time.perf_counter(), time.process_time()
    return {
        "episodes": played,
        "success_rate": _ratio(good.count, played),
        "good_starts": _ratio(good_starts, played),
        "hit_rate": _ratio(hits[0], played) if aimed else None,
        "near_rate": _ratio(hits[1], played) if aimed else None,
        "mean_edits": _ratio(edits, played),
        "levels_per_second": _ratio(good.count, wall),
        "cpu_seconds": cpu,
        "levels_per_cpu_second": _ratio(good.count, cpu),
        "cpu_ms_per_level": _ratio(1000 * cpu, good.count),
        "ignores_representation": any(editor is BASELINES[each] for each in IGNORE_REPRESENTATION),
        "distinct": good.distinct,
        "route_diversity": good.route_diversity,
        "landmark_share": good.landmark_share,
    }


def _ratio(count: float, total: float) -> float | None:
    return count / total if total else None


def _search_speed(task: Task, episodes: int, seed: int, progress: Progress) -> float:
    """Returns the good levels per CPU-second of search with no budget, as `generate` has it."""
    editor = partial(anneal, within_budget=False)
    _warm_up(task, editor, False, seed)
    started = time.process_time()
    engine = next(fresh_blocks(task, seed, min(episodes, _SEARCH_STARTS), False))
    for _ in progress.watched(engine, editor(engine)):
        if time.process_time() - started > _allowance(episodes):
            break
    return _ratio(int(engine.goal_met.sum()), time.process_time() - started) or 0.0


def _versus_search(policy: dict[str, Any], search: dict[str, Any], speed: float) -> dict[str, Any]:
    """A policy beats search if it mends some starts, succeeds as often, and is faster.

    `speed` is search's with no budget, which counts unless it is quicker within the budget.
    """
    speed = max(speed, search["levels_per_cpu_second"] or 0.0)
    ours, theirs = policy["success_rate"], search["success_rate"]
    own_speed = policy["levels_per_cpu_second"] or 0.0
    is_surer, is_faster = ours >= theirs, own_speed > speed
    # Where it only passes good starts on, the two speeds differ by chance.
    wins = is_surer and is_faster and ours > policy["good_starts"]
    verdict = "beats search" if wins else "does not beat search"
    return {
        "beats_search": wins,
        "succeeds_as_often": is_surer,
        "is_faster": is_faster,
        "search_levels_per_cpu_second": speed,
        "speedup": _ratio(own_speed, speed),
        "summary": f"The policy {verdict} here. Within the budget it meets the goal from "
        f"{ours:.1%} of starts, and search from {theirs:.1%}. It makes {own_speed:,.1f} good "
        f"levels per CPU-second, and search, with or without the budget, up to {speed:,.1f}.",
    }
