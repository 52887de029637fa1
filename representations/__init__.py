"""The built-in ways of editing. Each is imported on first use."""

import inspect
from importlib import import_module

from pcgrl.core import InputError, Representation
from pcgrl.core.errors import one_of, unknown_name
from pcgrl.representations.own import own_class
from pcgrl.system.user_parts import is_reference, load_class

# name -> class, in the module of the same name
REPRESENTATIONS = {
    "narrow": "Narrow",
    "turtle": "Turtle",
    "wide": "Wide",
    "narrowcast": "NarrowCast",
    "narrowmulti": "NarrowMulti",
    "turtlecast": "TurtleCast",
    "patch": "Patch",
    "swap": "Swap",
    "cellular": "Cellular",
}


RepresentationLike = str | Representation | type[Representation]


def option_defaults(name: RepresentationLike) -> dict[str, object]:
    """Returns the options that a representation takes, with their defaults."""
    parameters = inspect.signature(_class_of(name)).parameters
    if isinstance(name, Representation):
        return {option: getattr(name, option) for option in parameters}
    return {option: parameter.default for option, parameter in parameters.items()}


def get_representation(name: RepresentationLike, **options: object) -> Representation:
    """Returns a representation with these `options`.

    Args:
        name: A built-in name; `FILE.py:Class`, whose file is run; or a class or an instance.

    Raises:
        InputError: There is no such representation or option, or a value has the wrong type.
    """
    kind, defaults = _class_of(name), option_defaults(name)
    for option, value in options.items():
        if not defaults:
            raise InputError(f"the {kind.name} representation has no options; got {option!r}")
        if option not in defaults:
            raise unknown_name(f"{kind.name} option", option, defaults)
        wanted = type(defaults[option])
        if type(value) is not wanted and (wanted, type(value)) != (float, int):
            raise InputError(f"{option} must be a {wanted.__name__}; got {value!r}")
    return kind(**defaults | options)


def _class_of(given: RepresentationLike) -> type[Representation]:
    kind = type(given) if isinstance(given, Representation) else given
    if isinstance(kind, type) and issubclass(kind, Representation):
        is_ready = "reference" in vars(kind) or kind.__module__.startswith(__name__)
        return kind if is_ready else own_class(kind)
    if is_reference(kind):
        return own_class(load_class(kind, Representation, "representation"), kind)  # type: ignore[type-abstract]
    name = one_of("representation", kind, REPRESENTATIONS)
    found: type[Representation] = getattr(
        import_module(f"{__name__}.{name}"), REPRESENTATIONS[name]
    )
    return found
