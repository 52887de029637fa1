"""The figures of a paper. Each function draws on Matplotlib axes, and returns them.

`sources` is a SOURCE, a sweep's folder, a list of those, or a mapping from labels to them. Runs
that differ only in their seed make one line, with the 95% confidence interval of their mean.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from pcgrl.core import InputError, Level, Size
from pcgrl.core.errors import one_of, printable, whole_number
from pcgrl.core.options import takes_options
from pcgrl.core.request import SourceOptions
from pcgrl.engine import Task
from pcgrl.engine.rollout import rollout
from pcgrl.evaluation.measuring import measure
from pcgrl.evaluation.plots import AXES, read_progress, teachers_work
from pcgrl.evaluation.scorecard import (
    BASELINES,
    IGNORE_REPRESENTATION,
    acting,
    evaluate_baseline,
    evaluate_policy,
    success_by_time,
)
from pcgrl.evaluation.seeds import ci95, grouped
from pcgrl.generation.improve.guided import guided
from pcgrl.generation.preparing import source_and_task
from pcgrl.levels.tile_options import refuse_unused_tile_options
from pcgrl.problems import ProblemLike

_CURVES = {
    "success": ("rollout/success_rate", "success in training"),
    "held_out": ("eval/success_rate", "success on held-out starts"),
    "reward": ("rollout/ep_rew_mean", "reward per episode"),
    "edits": ("rollout/ep_edits_mean", "edits per episode"),
}
_POINTS, _MOST_BINS, _LABELS_ACROSS = 200, 40, 8
_METHODS = {"guided": "guided search", "search": "annealing"}
_LEAST_MS = 0.01


def plot_learning_curves(
    sources: Any, *, x: str = "steps", y: str = "success", ax: Axes | None = None
) -> Axes:
    """Draws the mean curve of each group of runs, over the stretch that all its runs cover.

    Args:
        sources: Runs or sweeps, as described for this module.
        x: "steps" or "time".
        y: "success", "held_out", "reward", "edits", or any column of progress.csv.
        ax: The axes to draw on. The default is new ones.

    Raises:
        InputError: A source is not a run, or has logged nothing of `y`.
    """
    along, x_label = AXES[one_of("x axis", x, AXES)]
    (column, y_label), ax = _CURVES.get(y, (y, y)), _axes(ax)
    groups = grouped(sources)
    logs = {Path(run): read_progress(run) for folders in groups.values() for run in folders}

    def lacking(wanted: str) -> list[Any]:
        return [run for run, log in logs.items() if wanted not in log or log[wanted].isna().all()]

    for run in lacking(column):
        others = ", ".join(name for name, (each, _) in _CURVES.items() if not lacking(each))
        cause = ", as in a run that is too short" if y in _CURVES else ""
        advice = f"y may be {others}" if others else "train for longer"
        raise InputError(f"{run} has logged no {column}{cause}; {advice}")
    for label, folders in groups.items():
        tables = [logs[Path(run)] for run in folders]
        curves = [each[[along, column]].dropna() for each in tables]
        last = min(curve[along].max() for curve in curves)
        first = min(last, max(curve[along].min() for curve in curves))
        xs = np.unique(np.linspace(first, last, _POINTS))
        ys = [np.interp(xs, curve[along], curve[column]) for curve in curves]
        _line(ax, xs, ys, label + teachers_work(tables) * (x == "steps"))
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    return _finished(ax, x_label, y_label, is_share=column.endswith("success_rate"))


def plot_expressive_range(
    levels: Iterable[Any],
    x: str,
    y: str,
    *,
    problem: ProblemLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draws how many levels have each pair of values of two metrics.

    Args:
        levels: `Level`s, or anything else that `measure` takes.
        x: The metric along the bottom.
        y: The metric up the side.
        problem: The levels' game, if they are not `Level`s.
        ax: The axes to draw on. The default is new ones.

    Raises:
        InputError: There are no levels, or their game has no such metric.
    """
    if not (levels := list(levels)):
        raise InputError("there are no good levels to draw")
    if problem is None and not isinstance(levels[0], Level):
        raise InputError("give `problem`, since these levels do not say what game they are of")
    table, ax = measure(problem or levels[0].problem, levels), _axes(ax)
    x, y = (one_of("metric", name, table.columns) for name in (x, y))
    edges = []
    for values in (table[x], table[y]):
        width = 1 + (values.max() - values.min()) // _MOST_BINS  # whole, or bins would alternate
        edges.append(np.arange(values.min(), values.max() + width + 1, width) - 0.5)
    *_, cells = ax.hist2d(table[x], table[y], edges, cmin=1, vmin=0)
    ax.figure.colorbar(
        cells, ax=ax, label=f"levels, of {len(table):,}", ticks=MaxNLocator(integer=True)
    )
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    return ax


@takes_options("evaluate")
def plot_control(
    sources: Any,
    metric: str,
    values: Sequence[int],
    *,
    episodes: int = 200,
    seed: int = 0,
    deterministic: bool | None = None,
    ax: Axes | None = None,
    **options: Unpack[SourceOptions],
) -> Axes:
    """Asks for each of `values` in turn, and draws the median that was achieved.

    The band holds the middle half of the episodes. All count, whether or not they met the goal.

    Args:
        sources: What to evaluate, as described for this module.
        metric: The metric to give a target.
        values: The targets, each a whole number.
        episodes: How many starts to try, for each source and value.
        seed: Chooses the starts.
        deterministic: Whether a policy takes its most likely action.
        ax: The axes to draw on. The default is new ones.

    Raises:
        InputError: An argument is wrong, or no level can have one of the values.
    """
    if not (asked := sorted(whole_number("a value", each, 0) for each in values)):
        raise InputError("give at least one value to ask for")
    if metric.lower() in map(str.lower, options.get("targets") or ()):
        raise InputError(f"{metric} is what the figure varies, so it cannot have a target too")
    ax, how = _axes(ax), {"episodes": episodes, "seed": seed, "deterministic": deterministic}
    for label, group in grouped(sources).items():
        achieved: list[list[int]] = [[] for _ in asked]
        for source, (index, value) in product(group, enumerate(asked)):
            targets, levels = {**(options.get("targets") or {}), metric: value}, list[Level]()
            task, _ = _evaluated(
                source, {**options, "targets": targets}, on_level=levels.append, **how
            )
            metric = one_of("metric", metric, task.problem.metric_names)
            achieved[index] += [level.metrics[metric] for level in levels]
        low, middle, high = np.percentile(achieved, [25, 50, 75], axis=1)
        (line,) = ax.plot(asked, middle, "o-", markersize=4, label=label)
        ax.fill_between(asked, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    ax.plot(asked, asked, ":", color="grey", label="as asked")
    return _finished(ax, f"{metric} asked for", f"{metric} achieved", is_share=False)


@takes_options("evaluate")
def plot_success(
    sources: Any,
    *,
    budgets: Sequence[float] = (),
    sizes: Sequence[Any] = (),
    baselines: Sequence[str] = ("search",),
    episodes: int = 200,
    seed: int = 0,
    deterministic: bool | None = None,
    ax: Axes | None = None,
    **options: Unpack[SourceOptions],
) -> Axes:
    """Draws success, as `evaluate` measures it, against the budget or against the level's size.

    Args:
        sources: What to evaluate, as described for this module.
        budgets: The budgets to try. Give either these or `sizes`.
        sizes: The sizes to try, such as "16x9". They are placed by their number of cells, or
            evenly in that order where their labels would overlap.
        baselines: Which of no_edits, random, search and greedy to draw, in the first source's task.
        episodes: How many starts to try at each point.
        seed: Chooses the starts.
        deterministic: Whether a policy takes its most likely action.
        ax: The axes to draw on. The default is new ones.

    Raises:
        InputError: An argument is wrong, or a model does not fit one of the sizes.
    """
    if bool(len(budgets)) == bool(len(sizes)):
        raise InputError("give either budgets or sizes to draw success against")
    name = "budget" if len(budgets) else "size"
    if name in options:
        raise InputError(f"{name} is what the figure varies, so it cannot be fixed too")
    by_cells = sorted(dict.fromkeys(map(Size.parse, sizes)), key=lambda size: size.cells)
    points: list[Any] = sorted({*budgets}) or by_cells
    xs, ax = [getattr(point, "cells", point) for point in points], _axes(ax)
    if name == "size" and (np.diff(xs) <= np.ptp(xs) / _LABELS_ACROSS).any():
        xs = list(range(len(xs)))
    how, tasks = {"episodes": episodes, "seed": seed, "deterministic": deterministic}, list[Task]()
    for label, group in grouped(sources).items():
        tried = [
            _evaluated(each, {**options, name: at}, **how) for each, at in product(group, points)
        ]
        rates = [report["success_rate"] for _, report in tried]
        _line(ax, xs, np.reshape(rates, (len(group), -1)), label, marker="o")
        tasks = tasks or [task for task, _ in tried[: len(points)]]
    for each in [baselines] if isinstance(baselines, str) else baselines:
        figures = (evaluate_baseline(task, each, episodes, seed) for task in tasks)
        rates = [np.nan if (rate := f["success_rate"]) is None else rate for f in figures]
        note = " (ignores the representation)" * (each in IGNORE_REPRESENTATION)
        ax.plot(xs, rates, "x--", markersize=4, label=each.replace("_", " ") + note)
    if name == "size":
        ax.set_xticks(xs, map(str, points), rotation=90 * (len(xs) > _LABELS_ACROSS))
    x_label = "level size" if name == "size" else "budget, as a share of the cells"
    return _finished(ax, x_label, "success", is_share=True)


@takes_options("evaluate")
def plot_time(
    source: Any,
    *,
    baselines: Sequence[str] = ("guided", "search", "greedy"),
    episodes: int = 1000,
    seed: int = 0,
    deterministic: bool | None = None,
    ax: Axes | None = None,
    **options: Unpack[SourceOptions],
) -> Axes:
    """Draws the success that each method has when it is stopped after so much CPU time a start.

    Args:
        source: What to evaluate. Its policy, if it has one, is drawn first.
        baselines: Which of guided, no_edits, random, search and greedy to draw. Without a policy
            there is no guided.
        episodes: How many starts to try.
        seed: Chooses the starts.
        deterministic: Whether the policy takes its most likely action.
        ax: The axes to draw on. The default is new ones.

    Raises:
        InputError: An argument is wrong.
    """
    found, task = source_and_task(source, options, "task")
    refuse_unused_tile_options(task.problem, options)
    (policy, _), editors = acting(found.policy, deterministic), dict(BASELINES)
    asked = [baselines] if isinstance(baselines, str) else baselines
    names = ["policy", *(one_of("baseline", each, ["guided", *BASELINES]) for each in asked)]
    if policy is not None:
        editors["policy"] = partial(rollout, policy=policy)
        editors["guided"] = partial(guided, policy=policy)
    curves = {}
    for name in filter(editors.__contains__, names):
        analysis = name not in BASELINES and policy is not None and policy.needs_analysis
        times = success_by_time(task, editors[name], analysis, episodes, seed)
        curves[name] = np.maximum(1000 * np.array(times), _LEAST_MS)
    if not curves:
        raise InputError(f"there is nothing to draw: {source} has no policy, so give a baseline")
    ax, end = _axes(ax), 1.5 * max(each.max(initial=_LEAST_MS) for each in curves.values())
    for name, ms in curves.items():
        shares = np.r_[: len(ms) + 1, len(ms)] / episodes
        label = f"{_METHODS.get(name, name.replace('_', ' '))}: {shares[-1]:.1%}"
        ax.step([_LEAST_MS, *ms, end], shares, where="post", label=label)
    ax.set(xscale="log", xlim=(_LEAST_MS, end))
    return _finished(ax, "CPU milliseconds for each start", "success", is_share=True)


def good_levels(
    sources: Any,
    episodes: int = 1000,
    seed: int = 0,
    deterministic: bool | None = None,
    **options: Any,
) -> list[Level]:
    """Returns the good levels that `evaluate` gets from one source, or from the seeds of one.

    Raises InputError if `sources` are of several kinds.
    """
    (label, group), *others = grouped(sources).items()
    if others:
        raise InputError(f"a range shows one generator; got {label} and {others[0][0]}")
    levels: list[Level] = []
    how = {"episodes": episodes, "seed": seed, "deterministic": deterministic}
    for source in group:
        _evaluated(source, options, on_level=levels.append, **how)
    return [level for level in levels if level.goal_met]


def _evaluated(source: Any, options: Mapping[str, Any], **how: Any) -> tuple[Task, dict[str, Any]]:
    found, task = source_and_task(source, options, "task")
    refuse_unused_tile_options(task.problem, options)
    return task, evaluate_policy(task, found.policy, baselines=False, **how)


def _axes(ax: Axes | None) -> Axes:
    return ax or Figure(figsize=(5, 3.5), layout="constrained").subplots()


def _line(ax: Axes, xs: ArrayLike, by_seed: ArrayLike, label: str, marker: str = "") -> None:
    values = np.asarray(by_seed)
    mean, (seeds, points) = values.mean(axis=0), values.shape
    label += f" ({seeds} seeds)" * (seeds > 1)
    (line,) = ax.plot(xs, mean, marker=marker if points > 1 else "o", markersize=4, label=label)
    if seeds > 1:
        low, high = mean - ci95(values), mean + ci95(values)
        ax.fill_between(xs, low, high, color=line.get_color(), alpha=0.2, linewidth=0)


def _finished(ax: Axes, x_label: str, y_label: str, *, is_share: bool) -> Axes:
    ax.set_xlabel(printable(x_label), parse_math=False)
    ax.set_ylabel(printable(y_label), parse_math=False)
    if is_share:
        ax.set_ylim(-0.02, 1.02)
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(alpha=0.3)
    for text in ax.legend(fontsize="small").get_texts():
        text.set_parse_math(False)  # a folder's name may hold dollar signs
    return ax
