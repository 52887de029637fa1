"""A task as plain data, as runs and models store it."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, Self

from pcgrl.core import InputError
from pcgrl.engine import Task
from pcgrl.engine.task import DEFAULT_BUDGET
from pcgrl.problems import problem_from_record
from pcgrl.representations import get_representation
from pcgrl.system.settings import Settings

MAX_STEPS = 2**62


class TaskConfig(Settings):
    """A Task as plain data."""

    problem: str
    game: dict[str, Any] = {}  # the problem's own record, unless it is built in
    representation: str = "wide"
    options: dict[str, bool] = {}  # the representation's, such as warp
    size: str | tuple[int, int] | None = None
    budget: float = DEFAULT_BUDGET
    targets: dict[str, Any] = {}
    starts: str = "task"
    agents: int = 1

    @staticmethod
    def within(settings: Mapping[str, Any]) -> "TaskConfig":
        return TaskConfig.parse({k: v for k, v in settings.items() if k in TaskConfig.model_fields})

    @staticmethod
    def describe(task: Task) -> dict[str, Any]:
        representation: Any = task.representation
        return {
            "problem": task.problem.name,
            "game": task.problem.record(),
            "representation": representation.name,
            "options": asdict(representation),
            "size": str(task.size),
            "budget": task.budget,
            "targets": {name: str(wanted) for name, wanted in task.targets.items()},
            "starts": task.starts,
            "agents": task.agents,
        }

    @classmethod
    def parse_whole(cls, content: Mapping[str, Any]) -> Self:
        stored = super().parse_whole(content)
        if lost := cls.describe(stored.task())["options"].keys() - stored.options.keys():
            raise InputError(f"options.{min(lost)} is missing")
        if stored.size is None:
            raise InputError("size is missing")
        return stored

    def task(self) -> Task:
        get_representation(self.representation, **self.options)
        options: dict[str, Any] = self.options
        return Task.create(
            problem_from_record(self.problem, self.game),
            self.representation,
            size=self.size,
            budget=self.budget,
            targets=self.targets,
            starts=self.starts,
            agents=self.agents,
            **options,
        )
