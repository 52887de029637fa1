"""The settings of a run. `presets` holds the defaults that differ between pairings."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from pcgrl.core import InputError
from pcgrl.core.duration import parse_duration
from pcgrl.core.errors import MAX_SEED, unknown_name
from pcgrl.engine import Task
from pcgrl.representations import get_representation


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, content: Mapping[str, Any]) -> Self:
        """Like `model_validate`, with a one-line InputError."""
        cls._check_names(content)
        try:
            return cls.model_validate(content)
        except ValidationError as errors:
            error = errors.errors()[0]
            if cause := error.get("ctx", {}).get("error"):
                raise InputError(str(cause)) from None
            given = "" if error["type"] == "missing" else f"; got {error['input']!r}"
            place = ".".join(map(str, error["loc"]))
            raise InputError(f"{place}: {error['msg'].lower()}{given}") from None

    @classmethod
    def _sections(cls) -> dict[str, type["Settings"]]:
        return {
            name: field.annotation
            for name, field in cls.model_fields.items()
            if isinstance(field.annotation, type) and issubclass(field.annotation, Settings)
        }

    @classmethod
    def _check_names(cls, content: Mapping[str, Any]) -> None:
        sections = cls._sections()
        known = [*cls.model_fields]
        known += [f"{name}.{key}" for name, part in sections.items() for key in part.model_fields]
        for name, value in content.items():
            nested = name in sections and isinstance(value, Mapping)
            for key in [f"{name}.{inner}" for inner in value] if nested else [name]:
                if key not in known:
                    raise unknown_name("setting", key, known)


class TaskConfig(Settings):
    """A Task as plain data."""

    problem: str
    representation: str = "wide"
    options: dict[str, bool] = {}  # the representation's, such as warp
    size: str | tuple[int, int] | None = None
    budget: float = 0.4
    targets: dict[str, Any] = {}
    starts: str = "task"

    @staticmethod
    def describe(task: Task) -> dict[str, Any]:
        representation: Any = task.representation
        return {
            "problem": task.problem.name,
            "representation": representation.name,
            "options": asdict(representation),
            "size": str(task.size),
            "budget": task.budget,
            "targets": {name: str(wanted) for name, wanted in task.targets.items()},
            "starts": task.starts,
        }

    def task(self) -> Task:
        get_representation(self.representation, **self.options)
        options: dict[str, Any] = self.options
        return Task.create(
            self.problem,
            self.representation,
            size=self.size,
            budget=self.budget,
            targets=self.targets,
            starts=self.starts,
            **options,
        )


class NetworkConfig(Settings):
    """A convolutional net over the whole map or, with a cursor, a dense net over a window."""

    width: int = Field(16, ge=1, le=1024)  # channels, or units in a dense layer
    depth: int = Field(3, ge=1, le=16)  # layers
    view: int = Field(7, ge=1, le=63)  # side of the window around a cursor


class PPOConfig(Settings):
    """Named as in SB3's PPO."""

    learning_rate: float = Field(3e-3, gt=0, le=1)  # falls linearly to zero over the run
    n_steps: int = Field(16, ge=2, le=4096)
    batch_size: int = Field(256, ge=2)
    n_epochs: int = Field(1, ge=1, le=100)
    gamma: float = Field(0.95, ge=0, le=1)
    gae_lambda: float = Field(0.6, ge=0, le=1)
    clip_range: float = Field(0.2, gt=0)
    ent_coef: float = Field(0.01, ge=0)
    vf_coef: float = Field(0.5, ge=0)
    max_grad_norm: float = Field(0.5, gt=0)


class TrainConfig(TaskConfig):
    time: Annotated[float, BeforeValidator(parse_duration)] | None = None  # seconds
    steps: int | None = Field(None, ge=1)
    seed: int = Field(0, ge=0, le=MAX_SEED)
    envs: int = Field(128, ge=1, le=4096)
    threads: int | None = Field(None, ge=1, le=1024)  # None: one for each core, up to four
    device: str = "cpu"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    reward_scale: float = Field(0.1, gt=0)
    edit_cost: float = Field(0.0, ge=0)  # taken from the reward that the learner sees
    steps_per_cell: float = Field(4.0, gt=0, le=1e6)  # training cuts an episode after this many
    eval_episodes: int = Field(256, ge=1, le=100_000)
    evaluations: int = Field(10, ge=1, le=10_000)  # spread evenly over the run
    network: NetworkConfig = NetworkConfig()
    ppo: PPOConfig = PPOConfig()

    @model_validator(mode="after")
    def _has_one_length(self) -> Self:
        if (self.time is None) == (self.steps is None):
            raise InputError("give either time or steps, not both")
        return self
