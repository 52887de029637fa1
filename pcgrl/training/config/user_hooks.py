"""Hooks named in the settings, as `file.py:Class` or `module:Class`."""

import importlib
from pathlib import Path

from pcgrl.core import Hooks, InputError
from pcgrl.core.errors import unknown_name
from pcgrl.system.user_code import run_file


def name_of(hooks: Hooks) -> str:
    """Returns the name by which a run's config records hooks that were passed as an object."""
    if not isinstance(hooks, Hooks):
        raise InputError(f"hooks must be instances of pcgrl.Hooks; got {hooks!r}")
    return f"{type(hooks).__module__}:{type(hooks).__qualname__}"


def load_hooks(name: str) -> Hooks:
    """Runs the user's code, so `name` must never come from a run or a model. Returns its hooks."""
    place, _, wanted = name.rpartition(":")
    if not place:
        raise InputError(f"hooks are named as file.py:Class or module:Class; got {name!r}")
    try:
        module = run_file(Path(place)) if place.endswith(".py") else importlib.import_module(place)
        classes = {
            key: value
            for key, value in vars(module).items()
            if isinstance(value, type) and issubclass(value, Hooks) and value is not Hooks
        }
        if wanted in classes:
            return classes[wanted]()
    except Exception as error:
        raise InputError(f"hooks {name}: {type(error).__name__}: {error}") from error
    if not classes:
        raise InputError(f"{place} has no subclass of pcgrl.Hooks")
    raise unknown_name(f"Hooks class in {place}", wanted, classes)
