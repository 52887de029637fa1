"""`pcgrl evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import pcgrl
from pcgrl.cli import options
from pcgrl.cli.console import announce_compiling, cell, print_table
from pcgrl.cli.options import AsJson, Budget, Force, LevelSize, SourceName, TargetList, pairs

_COLUMNS = {
    "success_rate": ("success", ".1%"),
    "hit_rate": ("on target", ".1%"),
    "near_rate": ("within 10%", ".1%"),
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
    baselines: Annotated[
        bool, Option(help="They take most of the time, and minutes on sidescroller.")
    ] = True,
    keep: options.Keep = None,
    like: options.Like = None,
    game: options.GameFile = None,
    tiles: options.TileIds = None,
    tileset: options.Tileset = None,
    tile_size: options.TileSize = None,
    layer: options.Layer = None,
    csv_ids: options.CsvIds = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Measure a generator on fresh starts, beside baselines."""
    announce_compiling()
    report = pcgrl.evaluate(
        source, episodes=episodes, budget=budget, seed=seed, size=size,
        targets=pairs("--target", targets), starts=starts, levels=levels, force=force,
        keep=keep, like=like or (), game=game, baselines=baselines,
        **options.skin_options(tiles, tileset, tile_size, layer, csv_ids),
    )  # fmt: skip
    if as_json:
        print(json.dumps(report))
        return
    has_policy = report["method"] == "policy"
    editor = f"{report['representation']} policy" if has_policy else "search (no model)"
    if report["shipped"]:
        editor = f"the shipped {editor}"
    print(
        f"{report['problem']} {report['size']}, {editor}, budget {report['budget']:g}, "
        f"{episodes:,} episodes from {report['starts']} starts"
    )
    rows = {report["method"]: report} | report["baselines"]
    keys = [key for key in _COLUMNS if report["targets"] or key not in ("hit_rate", "near_rate")]
    heading = ["", *(_COLUMNS[key][0] for key in keys)]
    print_table([heading, *(_cells(name, figures, keys) for name, figures in rows.items())])


def _cells(name: str, figures: dict[str, Any], keys: list[str]) -> list[str]:
    return [name.replace("_", " ")] + [cell(figures[key], _COLUMNS[key][1]) for key in keys]
