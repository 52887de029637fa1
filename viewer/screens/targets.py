"""Lets the editor's user change targets."""

from pcgrl.core import Range
from pcgrl.viewer.app import Action, App
from pcgrl.viewer.scene import Line
from pcgrl.viewer.screens.draft import Draft

_FRACTION = 0.05  # by which a key moves the target of a fractional metric


class TargetControls:
    """One metric is chosen at a time. Its range can be moved, or typed."""

    def __init__(self) -> None:
        self._presses = 0

    def actions(self, app: App, draft: Draft) -> list[Action]:
        """Returns the keys that choose a metric of `draft` and change its target."""
        return [
            Action("tab", self._choose_next, "metric"),
            Action("+ =", lambda: self._shift(draft, 1), "target", "+ -"),
            Action("- _", lambda: self._shift(draft, -1)),
            Action("e", lambda: self._ask(app, draft), "type target"),
        ]

    def marked(self, draft: Draft, lines: list[Line]) -> list[Line]:
        """Returns `lines`, with a mark on that of the chosen metric."""
        begins = f"{self._chosen(draft)} "
        return [
            Line(f"{text[0]}>{text[2:]}", tone) if text[2:].startswith(begins) else Line(text, tone)
            for text, tone in lines
        ]

    def _chosen(self, draft: Draft) -> str:
        names, win = draft.shown.problem.metric_names, draft.shown.problem.win_metric
        return names[((names.index(win) if win in names else 0) + self._presses) % len(names)]

    def _choose_next(self) -> None:
        self._presses += 1

    def _shift(self, draft: Draft, change: int) -> None:
        name, level = self._chosen(draft), draft.shown
        ends = level.goal.get(name) or Range(level.metrics[name], level.metrics[name])
        step = change * (_FRACTION if name in level.problem.fractional_metrics else 1)
        moved = Range(*(round(end + step if end < 0 else max(0, end + step), 4) for end in ends))
        draft.aim({**level.targets, name: moved})

    def _ask(self, app: App, draft: Draft) -> None:
        name, level = self._chosen(draft), draft.shown

        def aim(text: str) -> None:
            others = {key: wanted for key, wanted in level.targets.items() if key != name}
            draft.aim(others | level.problem.parse_targets({name: text} if text.strip() else {}))

        app.ask_text(
            f"{name}, such as 40..60 (nothing: the game's own):", str(level.goal.get(name, "")), aim
        )
