"""A sweep's table for a paper: policies and baselines as rows, as CSV, Markdown and LaTeX."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pcgrl.core import InputError
from pcgrl.evaluation.numbers import as_csv
from pcgrl.evaluation.scorecard import BASELINES_NOTE
from pcgrl.evaluation.seeds import ci95
from pcgrl.system.storage import PathLike

Save = Callable[[str, bytes], object]  # saves a file of the sweep, by its name

TABLES = CSV, MARKDOWN, LATEX = "table.csv", "table.md", "table.tex"
GENERALISATION = "generalisation-"  # before those names, for the conditions in `[evaluate]`
# figure -> (heading, factor, decimals)
FIGURES = {
    "success_rate": ("success (%)", 100, 1),
    "mean_edits": ("edits", 1, 1),
    "route_diversity": ("route diversity", 1, 2),
    "levels_per_cpu_second": ("levels per CPU-s", 1, 0),
    "cpu_ms_per_level": ("CPU ms a level", 1, 2),
    "tried_edits": ("teacher's tries (M)", 1e-6, 2),
}
ADDED_LATER = ("cpu_ms_per_level", "tried_edits")  # which older tables and results lack
NOTE = (
    "Means over seeds, ± half the 95% confidence interval by Student's t. Every row has the same "
    f"starts. A baseline is not trained, so it has no seeds and no interval. {BASELINES_NOTE}"
)
_NUMBERS = ("seeds", "episodes", *(f"{name}{part}" for name in FIGURES for part in ("", "_ci95")))
_LATEX = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$",
    **{char: f"\\{char}" for char in "&%$#_{}"}, "[": "{[}", "*": "{*}",
}  # fmt: skip


class Row(NamedTuple):
    """One method under one choice of settings."""

    method: str  # "policy", or a baseline's name
    settings: Mapping[str, str]
    results: Sequence[Mapping[str, Any]]  # one for each seed


def write_table(
    rows: Sequence[Row], axes: Sequence[str], others: Sequence[str], save: Save
) -> None:
    """Writes the table's three files. The settings in `axes` come first, and `others` last."""
    records = []
    for method, settings, results in rows:
        record: dict[str, Any] = {"method": method} | {k: settings.get(k, "") for k in axes}
        record["seeds"] = len(results) if method == "policy" else None
        record["episodes"] = min((each["episodes"] for each in results), default=None)
        for name in FIGURES:
            values = [value for each in results if (value := _figure(each, name)) is not None]
            if name == "tried_edits" and len(values) < len(results):  # some were not counted
                values = []
            record[name] = np.mean(values) if values else np.nan
            record[f"{name}_ci95"] = float(ci95(values))
        records.append(record | {name: settings.get(name, "") for name in others})
    table = pd.DataFrame(records).astype({"seeds": "Int64", "episodes": "Int64"})
    cells = as_cells(table)
    save(CSV, as_csv(table))
    save(MARKDOWN, _markdown(cells).encode())
    save(LATEX, _latex(cells).encode())


def _figure(result: Mapping[str, Any], name: str) -> Any:
    if name == "cpu_ms_per_level":  # from the figure that older results have too
        return 1000 / speed if (speed := result.get("levels_per_cpu_second")) else None
    return result.get(name)


def read_table(sweep: PathLike) -> pd.DataFrame:
    """Returns the table in a sweep's folder, with a row for each policy and each baseline.

    Settings are text. Each figure has a column `FIGURE_ci95`: half the width of its 95% interval.
    Raises InputError if the folder has no table.
    """
    path = Path(sweep) if Path(sweep).is_file() else Path(sweep, CSV)
    try:
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        numbers = [name for name in _NUMBERS if name in table or not name.startswith(ADDED_LATER)]
        return table.assign(**{name: pd.to_numeric(table[name]) for name in numbers})
    except (OSError, KeyError, ValueError):
        raise InputError(f"{path} is missing or damaged; `pcgrl sweep` writes it") from None


def as_cells(table: pd.DataFrame) -> list[list[str]]:
    """Returns the heading and the rows as text, with each mean and its interval in one cell."""
    names = [name for name in table.columns if not name.endswith("_ci95")]
    heading = [FIGURES[name][0] if name in FIGURES else name for name in names]
    return [heading, *([_cell(row, name) for name in names] for _, row in table.iterrows())]


def _cell(row: "pd.Series[Any]", name: str) -> str:
    if pd.isna(value := row[name]) or value == "":
        return "-"
    if name not in FIGURES:
        return f"{value:.0f}" if name in _NUMBERS else str(value)
    _, factor, decimals = FIGURES[name]
    both = (factor * each for each in (value, row[f"{name}_ci95"]) if not pd.isna(each))
    return " ± ".join(f"{each:.{decimals}f}" for each in both)


def _markdown(cells: list[list[str]]) -> str:
    heading, *rows = ([re.sub(r"([\\`*_|<>\[\]~$&])", r"\\\1", c) for c in row] for row in cells)
    lines = (f"| {' | '.join(row)} |\n" for row in (heading, ["---"] * len(heading), *rows))
    return f"{''.join(lines)}\n{NOTE}\n"


def _latex(cells: list[list[str]]) -> str:
    heading, *rows = (
        " & ".join(c.translate(str.maketrans(_LATEX)) for c in row) + r" \\" for row in cells
    )
    numbers = {"seeds", "episodes", *(each[0] for each in FIGURES.values())}
    columns = "".join("r" if name in numbers else "l" for name in cells[0])
    lines = [
        rf"% Needs \usepackage{{booktabs}}. {NOTE.replace('±', '+-')}",
        rf"\begin{{tabular}}{{{columns}}}",
        *(r"\toprule", heading, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
