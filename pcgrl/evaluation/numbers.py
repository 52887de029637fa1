"""The numbers that a figure shows, read back from what was drawn."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection, QuadMesh
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator


def figure_numbers(drawn: Figure | Axes) -> pd.DataFrame:
    """Returns a row for each point of a figure, or of some axes.

    The columns are `series`, `x` and `y`; a band's `low` and `high`, or a bin's `count`; and the
    `x_label` and `y_label` of the axes. A bin's x and y are its middle.
    """
    panels = [drawn] if isinstance(drawn, Axes) else drawn.axes
    tables = [
        table.assign(x_label=ax.get_xlabel(), y_label=ax.get_ylabel() or ax.get_title())
        for ax in panels
        if ax.get_label() != "<colorbar>"
        for table in _series(ax)
    ]
    found = pd.concat(tables or [pd.DataFrame(columns=["series", "x", "y"])], ignore_index=True)
    return found[sorted(found.columns, key=lambda name: name.endswith("_label"))]


def as_csv(table: pd.DataFrame) -> bytes:
    """Returns `table` as CSV in which a spreadsheet takes none of the text for a formula."""
    safe = table.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    return str(safe.to_csv(index=False)).encode()


def _series(ax: Axes) -> list[pd.DataFrame]:
    """A band belongs to the line that was drawn before it."""
    tables: list[pd.DataFrame] = []
    artist: Any
    for artist in ax.get_children():
        if isinstance(artist, QuadMesh):
            corners, counts = np.asarray(artist.get_coordinates()), artist.get_array()
            columns: Any = *((corners[:-1, :-1] + corners[1:, 1:]) / 2).reshape(-1, 2).T, counts
            x, y, count = (np.ma.filled(each, np.nan).ravel() for each in columns)
            table = pd.DataFrame({"series": "levels", "x": x, "y": y, "count": count})
            tables.append(table.dropna().astype({"count": int}))
        elif isinstance(artist, PolyCollection) and tables and artist.get_paths():
            outline = pd.DataFrame(np.vstack([each.vertices for each in artist.get_paths()]))
            band = outline.groupby(0)[1].agg(low="min", high="max")
            tables[-1] = tables[-1].join(band, on="x")
        elif isinstance(artist, Line2D) or artist in ax.collections:
            is_line = isinstance(artist, Line2D)
            points: Any = artist.get_xydata() if is_line else artist.get_offsets()
            x, y = np.ma.filled(points, np.nan).T
            tables.append(pd.DataFrame({"series": artist.get_label(), "x": x, "y": y}).dropna())
    if isinstance(ax.xaxis.get_major_locator(), FixedLocator):  # such as sizes
        names = dict(
            zip(ax.get_xticks(), (t.get_text() for t in ax.get_xticklabels()), strict=True)
        )
        tables = [each.assign(x=[names.get(x, x) for x in each["x"]]) for each in tables]
    return tables
