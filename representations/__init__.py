"""The built-in ways of editing. Each is imported on first use."""

import inspect
from importlib import import_module

from pcgrl.core import InputError, Representation
from pcgrl.core.errors import one_of, unknown_name

# name -> class, in the module of the same name
REPRESENTATIONS = {
    "narrow": "Narrow",
    "turtle": "Turtle",
    "wide": "Wide",
    "narrowcast": "NarrowCast",
    "narrowmulti": "NarrowMulti",
    "turtlecast": "TurtleCast",
}


def option_defaults(name: str) -> dict[str, object]:
    """The options that a representation takes."""
    parameters = inspect.signature(_class_of(name)).parameters
    return {option: parameter.default for option, parameter in parameters.items()}


def get_representation(name: str, **options: object) -> Representation:
    defaults = option_defaults(name)
    for option, value in options.items():
        if not defaults:
            raise InputError(f"the {name} representation has no options; got {option!r}")
        if option not in defaults:
            raise unknown_name(f"{name} option", option, defaults)
        if type(value) is not type(defaults[option]):
            raise InputError(f"{option} must be a {type(defaults[option]).__name__}; got {value!r}")
    return _class_of(name)(**options)


def _class_of(name: str) -> type[Representation]:
    name = one_of("representation", name, REPRESENTATIONS)
    found: type[Representation] = getattr(
        import_module(f"{__name__}.{name}"), REPRESENTATIONS[name]
    )
    return found
