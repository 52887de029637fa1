"""Describes what a screen shows, in terms that the window and the terminal can both draw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pcgrl.core import Level, Range, Size
from pcgrl.core.metric import shown
from pcgrl.drawing.board import Board

CURVE_TITLE = "success, 0 to 100%"

Tone = Literal["plain", "good", "bad", "dim"]


class Line(NamedTuple):
    """A line of text, whose tone chooses its colour."""

    text: str
    tone: Tone = "plain"


class Thumbnail(NamedTuple):
    """A small picture of a level, with its caption."""

    board: Board
    caption: Line


@dataclass
class Shelf:
    """A shelf holds many levels. A front end asks only for those that it has room for."""

    count: int
    selected: int
    size: Size  # of the largest
    thumbnail: Callable[[int], Thumbnail]
    columns: int = 0  # if given, the levels keep their places in a grid of so many

    def page(self, columns: int, rows: int) -> list[tuple[int, int, int]]:
        """Returns the number, column and row of each level on the page of the selected one."""
        width = self.columns or columns
        top, left = divmod(self.selected, width)
        top, left = top // rows * rows, left // columns * columns
        return [
            (index, column, row)
            for row in range(rows)
            for column in range(min(columns, width - left))
            if (index := (top + row) * width + left + column) < self.count
        ]


@dataclass
class Scene:
    """A scene is everything that is on the screen at one moment."""

    title: str
    picture: Board | Shelf | None
    lines: Sequence[Line] = ()
    curve: Sequence[float] = ()  # shares from 0 to 1
    brush: int | None = None  # shows the tiles, with this one chosen
    keys: Sequence[tuple[str, str]] = ()  # key, what it does
    message: Line | None = None
    progress: float | None = None  # the share of a job that is done


def verdict_lines(level: Level) -> list[Line]:
    """Returns lines that say whether `level` can be won and meets its goal."""
    if level.verdict.status != "playable":
        return [Line(level.verdict.status.capitalize(), "bad"), Line(level.verdict.reason, "bad")]
    goal = Line("Meets the goal", "good") if level.goal_met else Line("Misses the goal", "bad")
    if (solution := level.verdict.solution) is None:
        return [Line("The game has no win", "dim"), goal]
    timing = [
        Line("Exact timing from {},{} to {},{}".format(*start, *end), "bad")
        for start, end in solution.exact_timing[:1]
    ]
    return [Line(f"Playable in {solution.length_text}", "good"), *timing, goal]


def metric_lines(metrics: Mapping[str, int], goal: Mapping[str, Range]) -> list[Line]:
    """Returns each metric against its target. A miss is marked by a sign as well as a colour."""
    lines = []
    for name in [*goal, *(name for name in metrics if name not in goal)]:
        text = f"{name} {shown(metrics[name])}"
        if name not in goal:
            lines.append(Line(f"  {text}", "dim"))
        elif goal[name].holds(metrics[name]):
            lines.append(Line(f"+ {text} ({goal[name]})", "good"))
        else:
            lines.append(Line(f"x {text} ({goal[name]})", "bad"))
    return lines


def level_lines(level: Level) -> list[Line]:
    """Returns the verdict and the metrics of `level`, for the side panel."""
    return [*verdict_lines(level), Line(""), *metric_lines(level.metrics, level.goal)]
