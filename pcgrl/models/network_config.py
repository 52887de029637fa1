"""Which parts a network is made of, and which combinations make sense. It needs no torch."""

from collections.abc import Callable
from dataclasses import replace
from itertools import cycle, islice
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from pcgrl.core import InputError, Size
from pcgrl.core.errors import unknown_name
from pcgrl.engine import Task
from pcgrl.engine.features import (
    ObservationSpec,
    Sees,
    choices_per_cell,
    feature_shapes,
    has_cell_actions,
)
from pcgrl.system.settings import Settings, listed
from pcgrl.system.user_parts import is_reference

INPUTS = ("map", "metrics", "cursor", "previous_action")
PUBLISHED = "gym-pcgrl"  # a whole network, which has no embedders or merger
MIDDLEWARE = ("dense", "resconv", "lstm", PUBLISHED)
MASKED_LOGIT = -1e9  # finite, so that entropy and a row with no useful action stay finite
VALUE_UNITS = 64


_Dilation = Annotated[int, Field(ge=1, le=16)]


def _numbers(given: object) -> object:
    return [given] if isinstance(given, int) else listed(given)


class Embedder(Settings):
    """How an input enters: by a 3x3 conv, by a dense layer, raw, or not at all (none)."""

    kind: Literal["conv", "dense", "raw", "none"] = "none"
    width: int | None = Field(None, ge=1, le=1024)  # None: the network's


class NetworkConfig(Settings):
    """A network's settings: an embedder for each input, a merger, middleware and two heads."""

    sees: Sees = "analysis"
    unseen: Annotated[list[str], BeforeValidator(listed)] = []  # metrics that it is not shown
    explorer_planes: bool = False  # whether its analysis has the explorer's, where a game has them
    # The side of the window around a cursor, or the whole level
    view: Annotated[int, Field(ge=1, le=63)] | Literal["level"] = 5
    map: Embedder = Embedder(kind="conv")
    metrics: Embedder = Embedder()
    cursor: Embedder = Embedder()
    previous_action: Embedder = Embedder()
    merger: Literal["concat", "sum"] = "concat"
    middleware: str = "resconv"  # one of MIDDLEWARE, or FILE.py:Class
    width: int = Field(16, ge=1, le=1024)  # channels, or units in a layer
    depth: int = Field(2, ge=1, le=16)  # layers of middleware
    # How far apart the cells are that each convolution reads. The layers take these in turn.
    dilations: Annotated[list[_Dilation], BeforeValidator(_numbers), Field(max_length=16)] = []
    # In training, the value head is given the metrics even where the policy is not.
    informed_value: bool = False
    masks: bool = True  # False: it may take any action, even one that changes nothing
    # The masks then rule the cell out, or a turtle might make and undo one edit for ever.
    edits_per_cell: int | None = Field(None, ge=1, le=1000)
    shared: bool = True  # False: each head has a trunk of its own
    # Factors on the gradient that each head sends into a shared trunk
    policy_gradient: float = Field(1.0, ge=0)
    value_gradient: float = Field(1.0, ge=0)

    @property
    def embedders(self) -> dict[str, Embedder]:
        """The embedders of the inputs that are used, by the input's name."""
        parts: dict[str, Embedder] = {name: getattr(self, name) for name in INPUTS}
        return {name: part for name, part in parts.items() if part.kind != "none"}

    @property
    def sight(self) -> ObservationSpec:
        """The inputs that the network must be given."""
        view = None if self.view == "level" else self.view
        inputs, has_planes = tuple(self.embedders), self.sees == "analysis"
        return ObservationSpec(
            inputs, view, has_planes, tuple(self.unseen), self.edits_per_cell, self.masks,
            self.explorer_planes,
        )  # fmt: skip

    @property
    def training_sight(self) -> ObservationSpec:
        """The inputs that it must be given for its value to mean something."""
        sight = self.sight
        return sight._replace(inputs=(*sight.inputs, "metrics")) if self.informed_value else sight

    def numbers_for_value(self, task: Task) -> int:
        """Returns how many inputs go to the value head alone."""
        return feature_shapes(task, self.training_sight)["metrics"][0] if self.informed_value else 0

    @property
    def is_spatial(self) -> bool:
        """Whether the trunk keeps a vector for each cell."""
        return self.map.kind == "conv" and self.middleware not in ("dense", PUBLISHED)

    @property
    def layer_dilations(self) -> list[int]:
        """The dilation of each layer of middleware."""
        return list(islice(cycle(self.dilations or [1]), self.depth))

    @property
    def memory_shape(self) -> tuple[int, ...] | None:
        """The shape of one agent's memory, (trunk, hidden or cell, unit); None with no LSTM."""
        return (1 if self.shared else 2, 2, self.width) if self.middleware == "lstm" else None

    def fits_any_size(self, task: Task) -> bool:
        """Returns whether the same weights can edit levels of every size."""
        if task.representation.has_cursor:
            larger = Size(task.size.width + 1, task.size.height + 1)
            return replace(task, size=larger).action_sizes == task.action_sizes
        is_sized = self.previous_action.kind != "none" and not has_cell_actions(task)
        return self.is_spatial and choices_per_cell(task) > 0 and not is_sized

    def scores_per_cell(self, task: Task) -> int:
        """Returns the outputs of a policy head that serves each cell, or 0 where none can."""
        aims = self.sight.sees_whole_level(task)
        return task.problem.placeable_count if aims else choices_per_cell(task)

    def multiply_adds(self, task: Task) -> int:
        """Estimates the multiply-adds of one agent's step."""
        height, width, channels = feature_shapes(task, self.sight)["map"]
        places = 9 * height * width if self.is_spatial else 1
        inputs = channels if self.is_spatial else height * width * channels
        trunks = 1 if self.shared else 2
        return trunks * places * self.width * (inputs + self.depth * self.width)

    def check_against(self, task: Task) -> None:
        """Raises InputError if these settings cannot serve `task`."""
        for name in self.unseen:
            if name not in task.problem.metric_names:
                raise unknown_name("metric in network.unseen", name, task.problem.metric_names)
        editing = task.representation
        if self.cursor.kind != "none" and not editing.has_cursor:
            raise InputError(f"network.cursor must be none: {editing.name} has no cursor")
        is_plain = not editing.reference and editing.edits_per_step <= 1
        if self.view == "level" and editing.has_cursor and not is_plain:
            raise InputError(f"network.view=level cannot go with {editing.name}")
        if self.middleware == PUBLISHED:
            side = self.sight.window(task) or min(task.size)
            if side < (least := 3 if has_cell_actions(task) else 7):
                raise InputError(f"the {PUBLISHED} network must see at least {least}x{least} cells")

    @field_validator("middleware")
    @classmethod
    def _is_middleware(cls, given: str) -> str:
        if given not in MIDDLEWARE and not is_reference(given):
            raise unknown_name("network.middleware", given, [*MIDDLEWARE, "FILE.py:Class"])
        return given

    @field_validator("view", mode="wrap")
    @classmethod
    def _is_a_view(cls, given: object, check: Callable[[object], object]) -> object:
        try:
            return check(given)
        except ValidationError:
            raise InputError(
                f"network.view is an odd number up to 63, or level; got {given!r}"
            ) from None

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.middleware == PUBLISHED:
            usual = {name: each.default for name, each in type(self).model_fields.items()}
            usual |= {"sees": "tiles", "middleware": PUBLISHED, "unseen": self.unseen}
            usual["view"] = 28 if self.view == "level" else self.view
            for name, value in self:
                if value != usual[name]:
                    raise InputError(
                        f"network.{name} must stay as it is in the {PUBLISHED} network, which "
                        "comes with that preset; choose another network.middleware to change it"
                    )
            return self
        if self.map.kind == "none":
            raise InputError("network.map.kind cannot be none: a policy must see the level")
        if self.middleware == "resconv" and self.map.kind != "conv":
            raise InputError("network.middleware=resconv needs network.map.kind=conv")
        if self.dilations and (not self.is_spatial or is_reference(self.middleware)):
            raise InputError("network.dilations needs network.middleware=resconv")
        if self.sees == "tiles" and self.metrics.kind != "none":
            raise InputError("network.sees=tiles needs network.metrics.kind=none")
        if self.informed_value and (self.metrics.kind != "none" or not self.is_spatial):
            raise InputError(
                "network.informed_value needs network.metrics.kind=none, and middleware=resconv"
            )
        if self.view == "level":
            if not self.masks:
                raise InputError("network.view=level needs network.masks=true")
            if not self.is_spatial or self.memory_shape:
                raise InputError("network.view=level needs network.middleware=resconv")
            if self.cursor.kind != "none" or self.previous_action.kind != "none":
                raise InputError(
                    "network.view=level needs network.cursor.kind and previous_action.kind=none"
                )
        elif self.view % 2 == 0:
            raise InputError(f"network.view must be odd, to centre on the cursor; got {self.view}")
        if not self.shared and (self.policy_gradient, self.value_gradient) != (1, 1):
            raise InputError("network.policy_gradient and value_gradient need network.shared=true")
        if self.policy_gradient == self.value_gradient == 0:
            raise InputError("network.policy_gradient and value_gradient cannot both be 0")
        for name, part in self.embedders.items():
            if part.kind == "conv" and name != "map":
                raise InputError(f"network.{name}.kind cannot be conv: only the map has cells")
            if part.kind == "raw" and part.width:
                raise InputError(f"network.{name}.width has no meaning with kind=raw")
            if self.merger == "sum" and (
                part.kind == "raw" or part.width not in (None, self.width)
            ):
                raise InputError(
                    f"network.merger=sum needs every embedder to be network.width={self.width} "
                    f"wide, and network.{name} is {part.width or 'raw'}"
                )
        return self
