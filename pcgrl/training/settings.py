"""The base of every group of settings: no unknown names, and one-line errors."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from pcgrl.core import InputError
from pcgrl.core.errors import unknown_name


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, content: Mapping[str, Any]) -> Self:
        """Like `model_validate`, but it raises InputError."""
        try:
            return cls.model_validate(content)
        except ValidationError as errors:
            # A misspelt name first, as it may be why another is missing.
            error = min(errors.errors(), key=lambda each: each["type"] != "extra_forbidden")
            place = ".".join(map(str, error["loc"]))
            if error["type"] == "extra_forbidden":
                raise unknown_name("setting", place, cls._names(), list_all=False) from None
            if cause := error.get("ctx", {}).get("error"):
                raise InputError(str(cause)) from None
            given = "" if error["type"] == "missing" else f"; got {error['input']!r}"
            raise InputError(f"{place}: {error['msg'].lower()}{given}") from None

    @classmethod
    def _names(cls) -> Iterator[str]:
        for name, field in cls.model_fields.items():
            if isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
                yield from (f"{name}.{inner}" for inner in field.annotation._names())
            else:
                yield name


def listed(given: object) -> object:
    """A list, also from the comma-separated text of `--set`."""
    if isinstance(given, str):
        return [each.strip() for each in given.split(",") if each.strip()]
    return list(given) if isinstance(given, tuple) else given


def flattened(content: Mapping[str, Any]) -> dict[str, Any]:
    """Nested settings under dotted names."""
    flat: dict[str, Any] = {}
    for name, value in content.items():
        if isinstance(value, Mapping):
            flat |= {f"{name}.{key}": inner for key, inner in flattened(value).items()}
        else:
            flat[name] = value
    return flat
