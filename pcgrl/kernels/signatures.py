"""A kernel with the types of its arguments, as JSON, so that another process can compile it."""

import sys
from pkgutil import resolve_name
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.core.types.containers import BaseNamedTuple, BaseTuple


def described(kernel: Any, kinds: tuple[Any, ...]) -> list[Any]:
    """Returns the name of `kernel`, and then each of `kinds`."""
    return [_name_of(kernel.py_func), *map(_described, kinds)]


def resolved(description: list[Any]) -> tuple[Any, tuple[Any, ...]]:
    """Returns the kernel and the types of what `described` has returned."""
    return resolve_name(description[0]), tuple(map(_resolved, description[1:]))


def _name_of(named: Any) -> str:
    return f"{named.__module__}:{named.__qualname__}"


def _described(kind: Any) -> Any:
    if isinstance(kind, BaseTuple):
        is_named = isinstance(kind, BaseNamedTuple)
        return [_name_of(kind.instance_class) if is_named else "", *map(_described, kind)]
    if isinstance(kind, types.Array):
        return f"{_described(kind.dtype)} {kind.ndim} {kind.layout}{' fixed' * (not kind.mutable)}"
    if isinstance(kind, types.Record):
        ours = (each for name, each in sorted(sys.modules.items()) if name.startswith("pcgrl."))
        return next(
            f"{module.__name__}:{name}"
            for module in ours
            for name, value in vars(module).items()
            if isinstance(value, np.dtype) and value == kind.dtype
        )
    return "boolean" if kind == types.boolean else str(kind)


def _resolved(description: Any) -> Any:
    if isinstance(description, list):
        name, *parts = description
        return BaseTuple.from_types(
            list(map(_resolved, parts)), resolve_name(name) if name else None
        )
    name, *shape = description.split()
    kind = numba.from_dtype(resolve_name(name)) if ":" in name else getattr(types, name)
    return types.Array(kind, int(shape[0]), shape[1], readonly=len(shape) > 2) if shape else kind
