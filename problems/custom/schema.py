"""What a game file may say."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from pcgrl.core import InputError, Range, Size
from pcgrl.core.errors import unknown_name
from pcgrl.core.tile_mapping import Ids

FORMAT_VERSION = 1
MAX_STOPS, MAX_KEYS, MAX_METRICS = 8, 3, 32

Place = tuple[str, ...]  # the keys that lead to a value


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


RangeText = Annotated[str, _as_text(Range.parse)]
Names = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
Word = BeforeValidator(_word)


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, strict=True)


class TileEntry(_Table):
    char: str
    start: float = Field(0.0, ge=0, le=1e9)
    count: RangeText | None = None
    blocks: bool = False
    deadly: bool = False
    opened_by: str | None = None
    collect: bool = False
    sprite: str | None = None
    id: Annotated[str, BeforeValidator(_ids)] | None = None


class MetricEntry(_Table):
    kind: Annotated[
        Literal[
            "count",
            "regions",
            "route",
            "jumps",
            "nearest",
            "longest_path",
            "on_ground",
            "symmetry",
            "reachable",
        ],
        Word,
    ]
    target: RangeText | None = None
    weight: float | None = Field(None, ge=0, le=1e6)
    in_goal: bool = True
    tiles: Names = []
    through: list[str] = []
    from_: Names = Field([], alias="from")
    to: Names = []
    axis: Annotated[Literal["left_right", "top_bottom"], Word] = "left_right"


class TilesetEntry(_Table):
    image: str  # a file beside the game's
    tile_size: Annotated[str, _as_text(lambda v: Size.parse((v, v) if type(v) is int else v))]
    margin: int = Field(0, ge=0)
    spacing: int = Field(0, ge=0)


class GameFile(_Table):
    format_version: int = FORMAT_VERSION
    name: str
    summary: str = "a game of your own"
    size: Annotated[str, _as_text(Size.parse)]
    movement: Annotated[Literal["walk", "platformer"], Word] = "walk"
    terrain: Annotated[Literal["noise", "walls", "ledges"], Word] | None = None
    tileset: TilesetEntry | None = None
    tiles: dict[str, TileEntry]
    metrics: dict[str, MetricEntry] = {}


# kind -> the keys that it needs, and those that it may have
_KEYS: dict[str, tuple[set[str], set[str]]] = {
    "count": ({"tiles"}, set()),
    "route": ({"through"}, set()),
    "jumps": (set(), {"through"}),
    "nearest": ({"from_", "to"}, set()),
    "on_ground": ({"tiles"}, set()),
    "reachable": ({"tiles"}, set()),
    "symmetry": (set(), {"tiles", "axis"}),
}


def keys_at(place: Place) -> list[str]:
    """The keys that the table at `place` may have."""
    tables: dict[str, type[_Table]] = {
        "tiles": TileEntry,
        "metrics": MetricEntry,
        "tileset": TilesetEntry,
    }
    fields = (tables[place[0]] if place else GameFile).model_fields
    return [field.alias or name for name, field in fields.items()]


def faults(game: GameFile) -> Iterator[tuple[Place, str]]:
    """What the types alone do not rule out."""

    def unknown(place: Place, names: list[str]) -> Iterator[tuple[Place, str]]:
        for name in names:
            if name not in game.tiles:
                yield place, str(unknown_name("tile", name, game.tiles))

    for name, tile in game.tiles.items():
        yield from unknown(("tiles", name, "opened_by"), [tile.opened_by] if tile.opened_by else [])
        if tile.opened_by == name:
            yield ("tiles", name, "opened_by"), "a tile cannot open itself"
        if tile.deadly and (tile.blocks or tile.opened_by):
            yield ("tiles", name), "a tile that blocks cannot be deadly as well"
    if not any(is_floor(tile) for tile in game.tiles.values()):
        yield ("tiles",), "one tile must be plain floor: no count, and nothing that stops a player"
    if len({tile.opened_by for tile in game.tiles.values()} - {None}) > MAX_KEYS:
        yield ("tiles",), f"at most {MAX_KEYS} kinds of tile can be keys"
    if len(game.metrics) > MAX_METRICS:
        yield ("metrics",), f"a game has at most {MAX_METRICS} metrics"
    has_route = any(metric.kind == "route" for metric in game.metrics.values())
    if game.movement == "platformer" and not has_route:
        yield ("movement",), 'a platformer needs a metric of kind "route", which says how to win'
    for name, metric in game.metrics.items():
        place, (needed, allowed) = ("metrics", name), _KEYS.get(metric.kind, (set(), set()))
        for key in ("tiles", "through", "from_", "to", "axis"):
            if key in metric.model_fields_set - needed - allowed:
                yield (*place, key.strip("_")), f'kind "{metric.kind}" has no use for it'
            elif key in needed and not getattr(metric, key):
                yield place, f'kind "{metric.kind}" needs the key "{key.strip("_")}"'
            elif key != "axis":
                yield from unknown((*place, key.strip("_")), getattr(metric, key))
        if metric.through and not 2 <= len(metric.through) <= MAX_STOPS:
            yield (*place, "through"), f"a route goes through 2 to {MAX_STOPS} tiles"
        for stop in metric.through:
            if (tile := game.tiles[stop]).deadly or (tile.blocks and not tile.opened_by):
                yield (*place, "through"), f"no route can visit {stop}, which blocks or is deadly"
        if metric.kind == "jumps" and game.movement != "platformer":
            yield place, 'kind "jumps" needs movement = "platformer"'
        if name in game.tiles and game.tiles[name].count:
            yield place, f"the count of the tile {name} is a metric of this name already"


def is_floor(tile: TileEntry) -> bool:
    return not (tile.blocks or tile.deadly or tile.opened_by or tile.count or tile.collect)
