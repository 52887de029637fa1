"""`pcgrl evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import pcgrl
from pcgrl.cli.console import announce_compiling, print_table
from pcgrl.cli.options import AsJson, Budget, Force, LevelSize, SourceName, TargetList, pairs

_COLUMNS = {
    "success_rate": ("success", ".1%"),
    "mean_edits": ("edits", ".1f"),
    "levels_per_second": ("levels/s", ",.0f"),
    "distinct": ("distinct", ".1%"),
    "route_diversity": ("route div.", ".2f"),
    "landmark_share": ("landmark", ".1%"),
}


def evaluate(
    source: SourceName,
    episodes: Annotated[int, Option(metavar="N", help="Fresh starts to try.")] = 1000,
    budget: Budget = None,
    seed: Annotated[int, Option(metavar="N", help="Chooses the starts.")] = 0,
    size: LevelSize = None,
    targets: TargetList = None,
    starts: Annotated[
        str, Option(metavar="KIND", help="task, or generate for the starts that generate uses.")
    ] = "task",
    levels: Annotated[
        Path | None, Option(metavar="FILE", help="Save every episode, failed ones too.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Measure a generator on fresh starts, beside baselines."""
    announce_compiling()
    report = pcgrl.evaluate(
        source, episodes=episodes, budget=budget, seed=seed, size=size,
        targets=pairs("--target", targets), starts=starts, levels=levels, force=force,
    )  # fmt: skip
    if as_json:
        print(json.dumps(report))
        return
    has_policy = report["method"] == "policy"
    editor = f"{report['representation']} policy" if has_policy else "search (no model)"
    print(
        f"{report['problem']} {report['size']}, {editor}, budget {report['budget']:g}, "
        f"{episodes:,} episodes from {report['starts']} starts"
    )
    rows = ({"policy": report} if has_policy else {}) | report["baselines"]
    heading = ["", *(title for title, _ in _COLUMNS.values())]
    print_table([heading, *(_cells(name, figures) for name, figures in rows.items())])


def _cells(name: str, figures: dict[str, Any]) -> list[str]:
    return [name.replace("_", " ")] + [
        "-" if figures[key] is None else format(figures[key], style)
        for key, (_, style) in _COLUMNS.items()
    ]
