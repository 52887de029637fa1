"""What a game file may say."""

import math
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from pcgrl.core import InputError, Metric, Range, Size
from pcgrl.core.errors import one_of
from pcgrl.core.tile_mapping import Ids
from pcgrl.problems.metrics.kinds import ALL, KINDS, ONE
from pcgrl.problems.rules.traits import ABILITIES

FORMAT_VERSION = 1
MAX_STOPS, MAX_KEYS, MAX_METRICS = 8, 3, 32
MAX_HEALTH, MAX_JUMP, MAX_BOUNCE, MAX_AIR_JUMPS = 1000, 16, 64, 8
MAX_REACH, MAX_LEVERS = 16, 16
# The keys of a tile that are only for `movement = "walk"`
FROM_ABOVE = (
    "pushable", "held_by", "toggled_by", "teleport", "arrow", "slippery", "crumbles", "spends_key",
)  # fmt: skip
MECHANICS = ("needs", "uses", "dead_ends", "detour", "in_doorway")


Place = tuple[str, ...]  # the keys that lead to a value
Fault = tuple[Place, str]


def _as_text(parse: Any) -> BeforeValidator:
    def checked(value: object) -> str:
        if isinstance(value, bool):
            raise InputError(f"expected a number or a range; got {str(value).lower()}")
        return str(parse(value))

    return BeforeValidator(checked)


def _ids(value: object) -> str:
    Ids.parse(value)
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _word(value: object) -> object:
    return value.lower().replace("-", "_").replace(" ", "_") if isinstance(value, str) else value


def _rules_by_name(given: object) -> list[object]:
    """A number is the line of a PuzzleScript rule."""
    listed = given if isinstance(given, list) else [given]
    return [f"rule on line {each}" if type(each) is int else each for each in listed]


RangeText = Annotated[str, _as_text(Range.parse)]
Names = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
Word = BeforeValidator(_word)
Terrain = Literal["noise", "walls", "ledges", "rooms", "caves", "platforms"]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, strict=True)


class TileEntry(_Table):
    """One entry of `[tiles]`."""

    char: str
    start: float = Field(0.0, ge=0, le=1e9)
    count: RangeText | None = None
    blocks: bool = False
    deadly: bool = False
    opened_by: str | None = None
    collect: bool = False
    damage: int = Field(0, ge=0, le=MAX_HEALTH)
    heal: int = Field(0, ge=0, le=MAX_HEALTH)
    climbable: bool = False
    one_way: bool = False
    bounce: int = Field(0, ge=0, le=MAX_BOUNCE)
    pushable: bool = False
    held_by: str | None = None
    toggled_by: str | None = None
    starts_open: bool = False
    teleport: bool = False
    arrow: Annotated[Literal["left", "right", "up", "down"], Word] | None = None
    slippery: bool = False
    crumbles: bool = False
    spends_key: bool = False
    patrol: Annotated[Literal["left_right", "up_down"], Word] | None = None
    reach: int = Field(2, ge=1, le=MAX_REACH)
    grants: Annotated[Literal["air_jumps", "wall_jump", "dash"], Word] | None = None
    sprite: str | None = None
    id: Annotated[str, BeforeValidator(_ids)] | None = None

    @property
    def has_mechanics(self) -> bool:
        """Whether it has a key that only the explorer's own rules can play."""
        return any(getattr(self, key) for key in (*FROM_ABOVE, "patrol", "grants"))

    @property
    def number(self) -> str | None:
        """How many a level must have, if that is fixed or stated."""
        return "2" if self.teleport else self.count

    @property
    def opens(self) -> bool:
        """Whether it is a door or a gate."""
        return bool(self.opened_by or self.held_by or self.toggled_by)

    @property
    def is_wall(self) -> bool:
        """Whether it blocks its cell for good."""
        return self.blocks and not (self.opens or self.pushable or self.patrol)


class MetricEntry(_Table):
    """One entry of `[metrics]`."""

    kind: Annotated[str, BeforeValidator(lambda name: one_of("kind", _word(name), KINDS))]
    target: RangeText | None = None
    weight: float | None = Field(None, ge=0, le=1e6)
    in_goal: bool = True
    tiles: Names = []
    mechanics: Annotated[Names, BeforeValidator(_rules_by_name)] = []
    through: list[str] = []
    from_: Names = Field([], alias="from")
    to: Names = []
    axis: Annotated[Literal["left_right", "top_bottom"], Word] = "left_right"
    one_in: int = Field(0, ge=1, le=1_000_000)

    def metric(self, name: str, barriers: tuple[str, ...]) -> Metric:
        """Returns the metric that it describes, in a game whose regions `barriers` part."""
        kind, tiles = KINDS[self.kind], tuple(self.through or dict.fromkeys(self.tiles or self.to))
        mechanics = tuple(dict.fromkeys(self.mechanics))
        listed = len(tiles) + len(mechanics)
        usual = Range(listed, listed) if self.kind == "needs" else kind.target
        target = usual if self.target is None else Range.parse(self.target)
        is_landmark = self.kind == "count" and target == ONE
        metric = Metric(
            name,
            target,
            kind.weight + is_landmark if self.weight is None else self.weight,
            self.in_goal,
            None if is_landmark or self.target is None else kind.scales_with,
            counts=tuple(self.tiles) if self.kind == "count" else (),
            is_percent=kind.target.high == ALL.high,
            parted_by=barriers if self.kind == "regions" else (),
            zero_is_none=self.kind in ("route", "solution_length", "nearest", "longest_path"),
            may_be_unknown=kind.is_searched,
            kind=self.kind,
            tiles=tiles,
            from_tiles=tuple(self.from_),
            mechanics=mechanics,
            axis=self.axis if self.kind == "symmetry" else "",
            one_in=self.one_in,
        )
        if kind.scales_with and not is_landmark and self.in_goal and target.low > 1:
            most = 1.3 * target.high if math.isfinite(target.high) else 1.7 * target.low
            return replace(metric, spread=(math.ceil(0.6 * target.low), math.ceil(most)))
        return metric


class TilesetEntry(_Table):
    """The `tileset` table."""

    image: str  # a file beside the game's
    tile_size: Annotated[str, _as_text(lambda v: Size.parse((v, v) if type(v) is int else v))]
    margin: int = Field(0, ge=0)
    spacing: int = Field(0, ge=0)


class PhysicsEntry(_Table):
    """The `[physics]` table."""

    jump_height: int = Field(ge=1, le=MAX_JUMP)
    jump_gap: int = Field(ge=1, le=MAX_JUMP)
    pits: bool = False
    air_jumps: int = Field(0, ge=0, le=MAX_AIR_JUMPS)
    wall_jump: bool = False
    dash: int = Field(0, ge=0, le=MAX_JUMP)

    @property
    def mechanics(self) -> tuple[str, ...]:
        """The abilities that the body has, or can be granted."""
        return tuple(name for name in ABILITIES if getattr(self, name))


class ExtensionFile(_Table):
    """A built-in game, with more metrics."""

    format_version: int = FORMAT_VERSION
    name: str
    extends: str
    metrics: dict[str, MetricEntry]


class GameFile(_Table):
    """A whole game file."""

    format_version: int = FORMAT_VERSION
    name: str
    summary: str = "a game of your own"
    size: Annotated[str, _as_text(Size.parse)]
    movement: Annotated[Literal["walk", "platformer"], Word] = "walk"
    terrain: Annotated[Terrain, Word] | None = None
    border: str | None = None
    health: int | None = Field(None, ge=1, le=MAX_HEALTH)
    physics: PhysicsEntry | None = None
    tileset: TilesetEntry | None = None
    tiles: dict[str, TileEntry]
    metrics: dict[str, MetricEntry] = {}


_TABLES: dict[str, type[_Table]] = {
    "tiles": TileEntry,
    "metrics": MetricEntry,
    "tileset": TilesetEntry,
    "physics": PhysicsEntry,
}


def keys_at(place: Place, top: type[BaseModel] = GameFile) -> list[str]:
    """Returns the keys that the table at `place` may have, in a file of the kind `top`."""
    fields = (_TABLES[place[0]] if place else top).model_fields
    return [field.alias or name for name, field in fields.items()]


def limits_at(place: Place) -> tuple[float, float | None]:
    """Returns the least and the most that the number at `place` may be."""
    least, *most = _TABLES.get(place[0], GameFile).model_fields[place[-1]].metadata
    return least.ge, most[0].le if most else None


def named_by(game: GameFile, *keys: str) -> list[str]:
    """Returns the tiles that other tiles name under `keys`, such as the plates for "held_by"."""
    return sorted({getattr(tile, key) for tile in game.tiles.values() for key in keys} - {None})


def drafted_terrain(game: GameFile) -> str | None:
    """Returns the game's terrain, if that is one that is laid out for the goal."""
    if game.terrain:
        return game.terrain if game.terrain in ("rooms", "caves", "platforms") else None
    # Noise and loose walls seldom give a lock or a ladder that matters.
    has_mechanics = any(tile.has_mechanics for tile in game.tiles.values())
    if (
        has_mechanics
        or game.physics
        or game.health
        or any(each.kind in MECHANICS for each in game.metrics.values())
    ):
        return "platforms" if game.movement == "platformer" else "rooms"
    return None


def floors(game: GameFile) -> list[str]:
    """Returns the tiles that have no count, and do nothing to a player."""
    switches = named_by(game, "held_by", "toggled_by")
    return [
        name
        for name, tile in game.tiles.items()
        if is_harmless(tile) and not (tile.count or tile.has_mechanics or name in switches)
    ]


def is_harmless(tile: TileEntry) -> bool:
    """Returns whether a tile neither stops nor holds a player, is not taken, and leaves health."""
    stops = tile.blocks or tile.deadly or tile.opens or tile.one_way or tile.climbable
    return not (stops or tile.collect or tile.damage or tile.heal)


def count_metrics(game: GameFile) -> dict[str, MetricEntry]:
    """Returns a metric for each tile that has a count, by the tile's name."""
    return {
        name: MetricEntry.model_validate({"kind": "count", "tiles": name, "target": count})
        for name, tile in game.tiles.items()
        if (count := tile.number)
    }
