"""Keeps the earlier and the undone states of something that is being edited."""

from collections import deque
from typing import Generic, TypeVar

State = TypeVar("State")

_MOST_STEPS = 1000


class History(Generic[State]):
    """Holds the present state as `now`. A state must not be changed once it is recorded."""

    def __init__(self, now: State) -> None:
        self.now = now
        self._past: deque[State] = deque(maxlen=_MOST_STEPS)
        self._future: deque[State] = deque()

    def record(self, state: State, *, amend: bool = False) -> None:
        """Makes `state` the present one: as a new step or, with `amend`, as part of the last."""
        if not amend:
            self._past.append(self.now)
        self.now = state
        self._future.clear()

    def drop(self) -> None:
        """Takes the last step back, with no way to redo it."""
        self.now = self._past.pop()

    def undo(self) -> bool:
        """Goes one step back, and returns whether there was one."""
        return self._travel(self._past, self._future)

    def redo(self) -> bool:
        """Goes one undone step forward, and returns whether there was one."""
        return self._travel(self._future, self._past)

    def _travel(self, source: deque[State], other: deque[State]) -> bool:
        if not source:
            return False
        other.append(self.now)
        self.now = source.pop()
        return True
