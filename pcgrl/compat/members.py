"""Released names of methods and attributes, which users may call, set or override."""

import functools
import inspect
from collections.abc import Mapping
from importlib import import_module
from typing import Any


def resolve(target: str) -> Any:
    """Imports and returns what a "module:name" of the table stands for."""
    module, _, name = target.partition(":")
    return getattr(import_module(f"pcgrl.{module}".rstrip(".")), name)


def current_name(instance: object, member: str) -> str:
    """Returns today's name for a `member` of `instance`."""
    found = inspect.getattr_static(type(instance), member, None)
    return found.new if isinstance(found, _Renamed) else member


def add_old_members(base: Any, members: Mapping[str, str]) -> None:
    """Gives `base`, and each class that will derive from it, the old names in `members`."""
    renamed = {old: new for old, new in members.items() if ":" not in new}
    for old, new in members.items():
        setattr(base, old, _Renamed(base, new) if old in renamed else _Retired(new))
    if issubclass(base, tuple):  # a NamedTuple's fields are also its keywords
        make = base.__new__
        base.__new__ = functools.wraps(make)(
            lambda *given, **named: make(*given, **{renamed.get(k, k): v for k, v in named.items()})
        )
    own_hook = vars(base).get("__init_subclass__")

    def on_subclass(subclass: type, /, **options: Any) -> None:
        for old, new in renamed.items():
            # The nearest class that has either name decides. It may be a plain mixin.
            owners = (vars(each) for each in subclass.__mro__)
            nearest: Mapping[str, Any] = next(
                (each for each in owners if old in each or new in each), {}
            )
            if old in nearest and new not in nearest and not isinstance(nearest[old], _Renamed):
                setattr(subclass, new, nearest[old])
            setattr(subclass, old, _Renamed(subclass, new))
        if own_hook:
            own_hook.__get__(None, subclass)(**options)
        else:
            super(base, subclass).__init_subclass__(**options)

    base.__init_subclass__ = classmethod(on_subclass)


class _Renamed:
    """Forwards to one class's own version of a member, so that `super().old_name()` ends."""

    def __init__(self, owner: type, new: str) -> None:
        self._owner, self.new = owner, new

    def __get__(self, instance: Any, kind: type) -> Any:
        if instance is not None and self.new in getattr(instance, "__dict__", ()):
            return vars(instance)[self.new]
        return _bound(inspect.getattr_static(self._owner, self.new), instance, kind)

    def __set__(self, instance: Any, value: Any) -> None:
        setattr(instance, self.new, value)


class _Retired:
    """Stands for a member that our own code no longer has, and imports it on first use."""

    def __init__(self, target: str) -> None:
        self._target = target

    def __get__(self, instance: Any, kind: type) -> Any:
        return _bound(resolve(self._target), instance, kind)


def _bound(member: Any, instance: Any, kind: type) -> Any:
    return member.__get__(instance, kind) if hasattr(member, "__get__") else member
