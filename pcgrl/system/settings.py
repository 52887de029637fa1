"""The base of every group of settings: no unknown names, and one-line errors."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from pcgrl.core import InputError
from pcgrl.core.errors import unknown_name

# The fields that a file from an earlier version may lack
_ADDED_LATER = (
    "unseen", "score_episodes", "vary_sizes", "wide_share", "idle_gamma", "clip_range_vf", "preset",
    "dilations", "edits_per_cell", "informed_value", "algorithm", "imitation", "muon_rate",
    "muon_decay", "goal_reward", "has_imitated", "tried_edits", "masks", "clock",
    "temperature", "explorer_planes", "moves",
)  # fmt: skip


class Settings(BaseModel):
    """A frozen group of settings, which refuses names that it does not have."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, content: Mapping[str, Any]) -> Self:
        """Returns the settings in `content`. Raises InputError, in one line, for a wrong one."""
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
    def parse_whole(cls, content: Mapping[str, Any]) -> Self:
        """Parses a stored file. A missing field raises InputError: none has a default."""
        settings = cls.parse(content)
        if lost := next(settings._unset(), None):
            raise InputError(f"{lost} is missing")
        return settings

    def _unset(self) -> Iterator[str]:
        for name, value in self:
            if name not in self.model_fields_set:
                yield from () if name in _ADDED_LATER else (name,)
            elif isinstance(value, Settings):
                yield from (f"{name}.{inner}" for inner in value._unset())

    @model_validator(mode="before")
    @classmethod
    def _takes_no_flag_for_a_number(cls, given: object) -> object:
        for name, value in given.items() if isinstance(given, Mapping) else ():
            field = cls.model_fields.get(name)
            if field and isinstance(value, bool) and field.annotation is not bool:
                raise InputError(f"{name} cannot be {str(value).lower()}")
        return given

    @classmethod
    def _names(cls) -> Iterator[str]:
        for name, field in cls.model_fields.items():
            if isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
                yield from (f"{name}.{inner}" for inner in field.annotation._names())
            else:
                yield name


def listed(given: object) -> object:
    """Returns a list for a tuple or for the comma-separated text of `--set`, or else `given`."""
    if isinstance(given, str):
        return [each.strip() for each in given.split(",") if each.strip()]
    return list(given) if isinstance(given, tuple) else given


def flattened(content: Mapping[str, Any]) -> dict[str, Any]:
    """Returns nested settings in one dict, under dotted names."""
    flat: dict[str, Any] = {}
    for name, value in content.items():
        if isinstance(value, Mapping):
            flat |= {f"{name}.{key}": inner for key, inner in flattened(value).items()}
        else:
            flat[name] = value
    return flat
