"""Hooks named in the settings, as `file.py:Class` or `module:Class`."""

import hashlib
import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from pcgrl.core import Hooks, InputError
from pcgrl.core.errors import unknown_name


def name_of(hooks: Hooks) -> str:
    """How a run's config records hooks that were passed as an object."""
    if not isinstance(hooks, Hooks):
        raise InputError(f"hooks must be instances of pcgrl.Hooks; got {hooks!r}")
    return f"{type(hooks).__module__}:{type(hooks).__qualname__}"


def load_hooks(name: str) -> Hooks:
    """This runs the user's code, so `name` must come from the user and not from a run or model."""
    place, _, wanted = name.rpartition(":")
    if not place:
        raise InputError(f"hooks are named as file.py:Class or module:Class; got {name!r}")
    try:
        module = (
            _from_file(Path(place)) if place.endswith(".py") else importlib.import_module(place)
        )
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


def _from_file(path: Path) -> ModuleType:
    # A stable name in sys.modules, which Numba's cache and dataclasses both need.
    name = f"pcgrl_hooks_{hashlib.sha256(bytes(path.resolve())).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError(path)
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
