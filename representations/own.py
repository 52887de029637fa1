"""Runs a user's own representation, and checks what it gives before compiled code sees that."""

import functools
import inspect
import sys
from dataclasses import dataclass, is_dataclass
from typing import Any

import numpy as np

from pcgrl.core import InputError, Representation, Size
from pcgrl.core.arrays import NO_TILE, Flags, Ints, Streams

_OF_THE_LEVEL = ("grids", "locks", "edits_left", "problem")


@functools.lru_cache(maxsize=64)
def own_class(given: type[Representation], reference: str = "") -> type[Representation]:
    """Returns a subclass of `given` that has a name and a `reference`, and checks its results.

    Raises InputError if `given` lacks a method, or has an option with no plain default.
    """
    if inspect.isabstract(given):
        lacking = " and ".join(sorted(given.__abstractmethods__))
        raise InputError(f"the representation {given.__name__} must define {lacking}")
    for option, parameter in inspect.signature(given).parameters.items():
        if not isinstance(parameter.default, int | float | str):
            raise InputError(f"{given.__name__}.{option} needs a default: a number, bool or str")
    file = getattr(sys.modules.get(given.__module__), "__file__", "FILE.py")
    members = {
        "name": vars(given).get("name", given.__name__.lower()),
        "reference": reference or f"{file}:{given.__name__}",
    }
    checked: Any = type(given.__name__, (_Checked, given), members)
    own: type[Representation] = checked
    return own if is_dataclass(given) else dataclass(frozen=True)(own)


@functools.lru_cache(maxsize=128)
def level_arguments(kind: type[Representation], method: str) -> tuple[str, ...]:
    """Returns the names of what `act` or `useful_actions` asks to see of the level."""
    names: dict[str, None] = {}
    for function in (vars(each)[method] for each in kind.__mro__ if method in vars(each)):
        parameters = inspect.signature(function).parameters.values()
        names |= {each.name: None for each in parameters if each.name in _OF_THE_LEVEL}
        if all(each.kind is not each.VAR_KEYWORD for each in parameters):
            break  # else it hands them on to the method that it overrides
    return tuple(names)


class _Checked:
    reference: str

    def act(
        self, size: Size, actions: Ints, rows: Ints, cursors: Ints, streams: Streams, edits: Ints,
        **level: Any,
    ) -> None:  # fmt: skip
        edits[rows] = NO_TILE
        super().act(size, actions, rows, cursors, streams, edits, **level)  # type: ignore[misc]
        proposed = edits[rows]
        cells = {"an edit": proposed[proposed[..., 2] >= 0, :2], "a cursor": cursors[rows]}
        for what, places in cells.items():
            if len(outside := places[((places < 0) | (places >= size)).any(axis=1)]):
                x, y = outside[0]
                raise InputError(f"{self.reference}: act put {what} at {x},{y}, outside {size}")

    def useful_actions(self, size: Size, placeable: Flags, cursors: Ints, **level: Any) -> Flags:
        own: Any = super()
        useful = np.asarray(own.useful_actions(size, placeable, cursors, **level), bool)
        shape = len(cursors), len(own.first_logits(size, placeable.shape[2]))
        if useful.shape != shape:
            raise InputError(
                f"{self.reference}: useful_actions must return the shape {shape}, with a column "
                f"for each flat action; got {useful.shape}"
            )
        return useful
