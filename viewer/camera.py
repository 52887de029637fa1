"""Keeps track of which part of a large level is in sight."""

from pcgrl.drawing.board import Board

_MARGIN = 0.3  # of the view, kept between its edge and the focus


class Camera:
    """Follows the board's focus when that moves, and otherwise stays where it was scrolled to."""

    def __init__(self) -> None:
        self._corner = [0.0, 0.0]
        self._followed: object = None

    def scroll(self, dx: float, dy: float) -> None:
        """Moves the view by so many cells."""
        self._corner = [self._corner[0] + dx, self._corner[1] + dy]

    def corner(self, board: Board, columns: float, rows: float) -> tuple[float, float]:
        """Returns the top left cell of a view of `board` that has room for so many."""
        focus, moved = board.focus, (board.focus, columns, rows) != self._followed
        self._followed = focus, columns, rows
        for axis, room in enumerate((columns, rows)):
            at = self._corner[axis]
            if focus and moved:
                middle = focus[axis] + 0.5
                at = min(max(at, middle - room * (1 - _MARGIN)), middle - room * _MARGIN)
            self._corner[axis] = max(0.0, min(at, board.size[axis] - room))
        return self._corner[0], self._corner[1]
