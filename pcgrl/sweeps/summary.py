"""A sweep's tables and its plot."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from pcgrl.evaluation.numbers import as_csv
from pcgrl.evaluation.plots import picture_bytes
from pcgrl.evaluation.seeds import TRIALS, ci95, label_of
from pcgrl.sweeps.grid import Trial
from pcgrl.sweeps.table import Save

SUMMARY, PLOT = "summary.csv", "summary.png"
FIGURES = ("success_rate", "mean_edits", "distinct", "route_diversity", "landmark_share", "steps")
_MOST_PLOTTED = 100


def summarise(
    trials: Sequence[Trial], results: Mapping[str, Mapping[str, Any] | None], save: Save
) -> pd.DataFrame:
    """Writes the summary and the list of trials, and returns a row for each point of the grid."""
    rows, numbers = [], (*FIGURES, "tried_edits")  # which older results lack
    for trial in trials:
        result = results[trial.name] or {"error": "not run"}
        point = {name: label_of(value) for name, value in trial.point.items()}
        figures = {name: result.get(name) for name in (*numbers, "error") if name not in point}
        rows.append(point | {"seed": trial.seed, "run": trial.name} | figures)
    axes = list(trials[0].point)
    each = pd.DataFrame(rows).astype({name: float for name in numbers if name not in axes})
    points = each.groupby(axes, sort=False)
    table = points.agg(
        seeds=("success_rate", "count"),
        missing=("error", "count"),
        **{f"success_{how}": ("success_rate", how) for how in ("mean", "std", "min", "max")},
        mean_edits=("mean_edits", "mean"),
        route_diversity=("route_diversity", "mean"),
        success_ci95=("success_rate", lambda rates: float(ci95(rates.dropna()))),
    ).reset_index()
    for name, content in ((TRIALS, each), (SUMMARY, table)):
        save(name, as_csv(content))
    save(PLOT, _plot([(_describe(axes, key), part["success_rate"]) for key, part in points]))
    return table


def _describe(axes: Sequence[str], values: Any) -> str:
    settings = (f"{name}={value}" for name, value in zip(axes[2:], values[2:], strict=True))
    return " ".join([*values[:2], *settings])


def _plot(points: Sequence[tuple[str, "pd.Series[float]"]]) -> bytes:
    shown = points[:_MOST_PLOTTED]
    figure = Figure(figsize=(9, 1.3 + 0.35 * len(shown)), layout="constrained")
    panel = figure.subplots()
    for place, (_, rates) in enumerate(shown):
        panel.hlines(place, rates.min(), rates.max(), color="C0", alpha=0.35, linewidth=6)
        panel.plot(rates, [place] * len(rates), "o", color="C0", markersize=4)
        panel.plot(rates.mean(), place, "|", color="black", markersize=14)
    panel.set_yticks(range(len(shown)), [label for label, _ in shown], parse_math=False)
    more = f" (the first {len(shown)} of {len(points)})" * (len(points) > len(shown))
    panel.set(xlim=(-0.02, 1.02), ylim=(len(shown) - 0.5, -0.5))
    panel.set_title(f"Success: each seed, and their mean{more}")
    panel.xaxis.set_major_formatter(PercentFormatter(1))
    panel.grid(axis="x", alpha=0.3)
    return picture_bytes(figure, ".png", dpi=110)
