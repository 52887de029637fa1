"""A task as plain data, as runs and models store it."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Self

from pydantic import TypeAdapter, ValidationError, create_model

from pcgrl.core import InputError
from pcgrl.core.request import STORED
from pcgrl.engine import Task
from pcgrl.problems import problem_from_record
from pcgrl.representations import get_representation, option_defaults
from pcgrl.system.settings import Settings

MAX_STEPS = 2**62

if TYPE_CHECKING:
    _RequestSettings = Settings
else:
    _fields = {name: (each.type, each.default) for name, each in STORED.items()}
    _RequestSettings = create_model("RequestSettings", __base__=Settings, **_fields)


class TaskConfig(_RequestSettings):
    """A task as plain data: these fields, and one for each stored option of `Request`."""

    problem: str  # the game's name
    game: dict[str, Any] = {}  # the problem's own record, unless it is built in
    representation: str = "wide"  # how the policy edits
    options: dict[str, Any] = {}  # the representation's, such as warp
    agents: int = 1  # how many turtles edit each level

    @staticmethod
    def within(settings: Mapping[str, Any]) -> "TaskConfig":
        """Returns the part of a run's `settings` that describes its task."""
        return TaskConfig.parse({k: v for k, v in settings.items() if k in TaskConfig.model_fields})

    @staticmethod
    def describe(task: Task) -> dict[str, Any]:
        """Returns the fields that stand for `task`, as JSON data."""
        representation: Any = task.representation
        return {
            "problem": task.problem.name,
            "game": task.problem.record(),
            "representation": representation.reference or representation.name,
            "options": asdict(representation),
            **{name: STORED[name].write(value) for name, value in task.request.items()},
            "agents": task.agents,
        }

    @classmethod
    def parse_whole(cls, content: Mapping[str, Any]) -> Self:
        """Reads a file that pcgrl wrote, and raises InputError if it has lost a field."""
        optional = {name: None for name, each in STORED.items() if each.default is None}
        stored = super().parse_whole({**optional, **content})
        if lost := cls.describe(stored.task())["options"].keys() - stored.options.keys():
            raise InputError(f"options.{min(lost)} is missing")
        if content.get("size") is None:
            raise InputError("size is missing")
        return stored

    def task(self) -> Task:
        """Returns the task, or raises InputError if the fields do not make one."""
        usual = option_defaults(self.representation)
        options = {
            name: _typed(name, value, usual.get(name)) for name, value in self.options.items()
        }
        get_representation(self.representation, **options)
        request = {name: value for name, value in self if name in STORED and value is not None}
        options |= request
        return Task.create(
            problem_from_record(self.problem, self.game),
            self.representation,
            agents=self.agents,
            **options,
        )


def _typed(name: str, value: Any, default: object) -> Any:
    """`--set` gives text, which is read as the type of the option's default."""
    try:
        return value if default is None else TypeAdapter(type(default)).validate_python(value)
    except ValidationError:
        raise InputError(
            f"options.{name} must be of type {type(default).__name__}; got {value!r}"
        ) from None
