"""Keeps released import paths and names working. `table` lists them; our own code uses none."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from pcgrl.compat.members import add_old_members, resolve
from pcgrl.compat.table import MEMBERS, MODULES, NAMES


def install() -> None:
    """Makes the import system answer for the old names, from now on."""
    sys.meta_path.insert(0, _Finder())


def old_names(module: str) -> list[str]:
    """Returns the names that `module` no longer defines, for its `__all__`."""
    return list(NAMES.get(module.partition(".")[2], ()))


def old_attribute(module: str, name: str) -> Any:
    """Returns what `module`, such as "pcgrl.levels", once had as `name`.

    Raises:
        AttributeError: It never had that name.
    """
    inside = module.partition(".")[2]
    if target := NAMES.get(inside, {}).get(name):
        return resolve(target if ":" in target else f"{inside}:{target}")
    for package in (inside, *(old for old, new in MODULES.items() if new == inside)):
        if moved := MODULES.get(f"{package}.{name}".lstrip(".")):
            return import_module(f"pcgrl.{moved}")
    if inside in MODULES and not name.startswith("_"):  # a module that has become a package
        heir = sys.modules.get(f"pcgrl.{MODULES[inside]}")
        is_submodule = PathFinder.find_spec(name, sys.modules[module].__path__)
        if not is_submodule:
            return getattr(heir or import_module(f"pcgrl.{MODULES[inside]}"), name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class _Finder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, _, inside = name.partition(".")
        if package != "pcgrl" or not inside:
            return None
        spec = PathFinder.find_spec(name, path)
        # A folder that holds only an earlier checkout's __pycache__ has no origin.
        if spec is None or spec.origin is None or spec.loader is None:
            return ModuleSpec(name, _Moved(MODULES[inside])) if inside in MODULES else None
        run = spec.loader.exec_module

        def run_and_add_old_names(module: ModuleType) -> None:
            run(module)
            _add_old_names(module, inside)

        spec.loader.exec_module = run_and_add_old_names  # type: ignore[method-assign]
        return spec


class _Moved(Loader):
    """Gives today's module itself, so that there is one of each class under both paths."""

    def __init__(self, today: str) -> None:
        self._today = today

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(f"pcgrl.{self._today}")


def _add_old_names(module: ModuleType, inside: str) -> None:
    for owner, members in MEMBERS.items():
        if owner.startswith(f"{inside}:"):
            add_old_members(getattr(module, owner.partition(":")[2]), members)
    if "__all__" in vars(module):
        module.__all__ += old_names(module.__name__)  # type: ignore[attr-defined]
    if "__getattr__" not in vars(module):  # one that has its own ends in `old_attribute`
        vars(module)["__getattr__"] = lambda name: old_attribute(module.__name__, name)
