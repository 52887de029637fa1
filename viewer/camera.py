"""Keeps track of which part of a large level is in sight, and how large it is drawn."""

from pcgrl.drawing.board import Board

_MARGIN = 0.3  # of the view, kept between its edge and the focus
_ZOOMS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96)  # pixels for a cell
WHOLE = 0  # as `pixels`: whatever shows the whole level

Point = tuple[float, float]


class Camera:
    """Follows the board's focus when that moves, and otherwise stays where it was scrolled to."""

    def __init__(self) -> None:
        self.pixels: int | None = None  # the side of a cell that the user asked for
        self.drawn_pixels = 16  # and that which the front end last drew
        self._corner, self._room = [0.0, 0.0], (1.0, 1.0)
        self._followed: object = None
        self._stays = False
        self._pivot: Point | None = None  # the place in the view that a zoom keeps still

    def scroll(self, dx: float, dy: float) -> None:
        """Moves the view by so many cells."""
        self._corner = [self._corner[0] + dx, self._corner[1] + dy]

    def stay(self) -> None:
        """Keeps the view from following the next move of the focus, which the mouse has made."""
        self._stays = True

    def zoom(self, steps: int, pivot: Point | None = None) -> None:
        """Zooms in or out: about `pivot`, given in shares of the view, or else about the focus."""
        now = self.pixels or self.drawn_pixels
        beyond = [each for each in _ZOOMS[:: 1 if steps > 0 else -1] if (each - now) * steps > 0]
        if beyond:
            self.pixels, self._pivot = beyond[: abs(steps)][-1], pivot

    def toggle_whole(self) -> None:
        """Shows the whole level or, if it does so already, the usual size."""
        self.pixels = None if self.pixels == WHOLE else WHOLE

    def corner(self, board: Board, columns: float, rows: float) -> tuple[float, float]:
        """Returns the top left cell of a view of `board` that has room for so many."""
        focus, moved = board.focus, (board.focus, columns, rows) != self._followed
        for axis, room in enumerate((columns, rows)):
            share = self._pivot[axis] if self._pivot else 0.5 * bool(self._followed)
            at = self._corner[axis] + (self._room[axis] - room) * share
            if focus and moved and not (self._stays or self._pivot):
                middle = focus[axis] + 0.5
                at = min(max(at, middle - room * (1 - _MARGIN)), middle - room * _MARGIN)
            self._corner[axis] = max(0.0, min(at, board.size[axis] - room))
        self._followed, self._room = (focus, columns, rows), (columns, rows)
        self._stays, self._pivot = False, None
        return self._corner[0], self._corner[1]
