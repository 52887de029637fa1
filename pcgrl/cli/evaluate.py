"""`pcgrl evaluate` prints a generator's scores."""

import json
from pathlib import Path
from typing import Annotated, Any, Unpack

from typer import Option

import pcgrl
from pcgrl.cli.console import ProgressBar, announce_compiling, cell, print_table
from pcgrl.cli.options import AsJson, Deterministic, Force, SourceName, flag, with_flags
from pcgrl.core.errors import counted
from pcgrl.core.request import SourceOptions

_COLUMNS = {
    "success_rate": ("success", ".1%"),
    "hit_rate": ("on target", ".1%"),
    "near_rate": ("within 10%", ".1%"),
    "mean_edits": ("edits", ".1f"),
    "levels_per_second": ("levels/s", ",.0f"),
    "levels_per_cpu_second": ("per CPU-s", ",.0f"),
    "cpu_ms_per_level": ("CPU ms each", ",.2f"),
    "distinct": ("distinct", ".1%"),
    "route_diversity": ("route div.", ".2f"),
    "landmark_share": ("landmark", ".1%"),
}
_OF_A_GUIDE = {
    "levels": ",", "levels_per_cpu_second": ".3g", "solver_calls_per_level": ",.0f",
    "route_diversity": ".2f", "landmark_share": ".1%",
}  # fmt: skip


@with_flags
def evaluate(
    source: SourceName,
    episodes: int = flag("--episodes N", "How many fresh starts to try.", 1000),
    seed: int = flag("--seed N", "The same seed gives the same starts.", 0),
    levels: Path | None = flag("--levels FILE", "Save every episode's level, good or not."),
    baselines: Annotated[
        bool,
        Option(help="Also measure search and other simple methods, which takes most of the time."),
    ] = True,
    force: Force = False,
    as_json: AsJson = False,
    deterministic: Deterministic = None,
    greedy_time: str | None = flag(
        "--greedy-time DURATION",
        "CPU time for the greedy baseline. The default is 20 ms an episode.",
    ),
    **options: Unpack[SourceOptions],
) -> None:
    """Measure how often a generator succeeds at its first try."""
    from pcgrl.evaluation.scorecard import BASELINES_NOTE

    announce_compiling()
    with ProgressBar(lasts=False) as bar:
        report = pcgrl.evaluate(
            source, episodes=episodes, seed=seed, levels=levels, baselines=baselines, force=force,
            deterministic=deterministic, greedy_time=greedy_time, on_progress=bar.update, **options,
        )  # fmt: skip
    if as_json:
        print(json.dumps(report))
        return
    if report["method"] == "guided":
        rows = [[name, *(cell(report[name][key], form) for key, form in _OF_A_GUIDE.items())]
                for name in ("guided", "search")]  # fmt: skip
        print_table([["", *(key.replace("_", " ") for key in _OF_A_GUIDE)], *rows])
        return
    has_policy = report["method"] == "policy"
    editor = f"{report['representation']} policy" if has_policy else "search (no model)"
    if report["shipped"]:
        editor = f"the shipped {editor}"
    if report["deterministic"] is not None:
        editor += ", most likely actions" if report["deterministic"] else ", sampled actions"
    if report["preset"]:
        editor += f", {report['preset']}'s goal"
    print(
        f"{report['problem']} {report['size']}, {editor}, budget {report['budget']:g}, "
        f"{counted(episodes, 'episode')} from {report['starts']} starts"
    )
    rows = {report["method"]: report} | report["baselines"]
    keys = [key for key in _COLUMNS if report["targets"] or key not in ("hit_rate", "near_rate")]
    heading = ["", *(_COLUMNS[key][0] for key in keys)]
    print_table([heading, *(_cells(name, figures, keys) for name, figures in rows.items())])
    print(f"{report['good_starts']:.1%} of the starts were good before any edit.")
    if any(figures["ignores_representation"] for figures in rows.values()):
        print(BASELINES_NOTE)
    if (played := report["baselines"].get("greedy", report)["episodes"]) < episodes:
        print(f"greedy had time for {played:,} of the episodes; --greedy-time gives it longer.")
    if report["versus_search"]:
        print(report["versus_search"]["summary"])


def _cells(name: str, figures: dict[str, Any], keys: list[str]) -> list[str]:
    return [name.replace("_", " ")] + [cell(figures[key], _COLUMNS[key][1]) for key in keys]
