"""What is wrong with a game file beyond the types of its values, and where."""

from collections.abc import Collection, Iterator, Mapping

from pcgrl.core.errors import unknown_name
from pcgrl.problems.custom.schema import (
    FROM_ABOVE,
    MAX_KEYS,
    MAX_LEVERS,
    MAX_METRICS,
    MAX_STOPS,
    Fault,
    GameFile,
    MetricEntry,
    Place,
    TileEntry,
    drafted_terrain,
    floors,
    named_by,
)
from pcgrl.problems.metrics.kinds import KINDS

_GOES_WITH = {"starts_open": "toggled_by", "spends_key": "opened_by", "reach": "patrol"}
_EXCLUDES = {
    "pushable": "deadly damage heal collect opened_by held_by toggled_by teleport arrow slippery "
    "crumbles patrol plate lever key",
    "patrol": "teleport arrow slippery crumbles plate",
    "teleport": "deadly collect slippery crumbles plate key",
    "plate": "collect opened_by held_by toggled_by arrow crumbles key",
    "blocks": "teleport arrow slippery crumbles plate lever",
    "collect": "held_by toggled_by arrow slippery crumbles lever",
}


def faults(game: GameFile) -> Iterator[Fault]:
    """Yields what is wrong with a game beyond the types of its values, and where."""
    yield from _unknown(("border",), [game.border] if game.border else [], game.tiles)
    for name, tile in game.tiles.items():
        yield from _tile_faults(game, name, tile)
        yield from _mechanic_faults(game, name, tile)
    if len(named_by(game, "toggled_by")) > MAX_LEVERS:
        yield ("tiles",), f"at most {MAX_LEVERS} kinds of tile can be levers"
    if not floors(game):
        yield ("tiles",), "one tile must be plain floor: no count, and no effect on the player"
    if len({tile.opened_by for tile in game.tiles.values()} - {None}) > MAX_KEYS:
        yield ("tiles",), f"at most {MAX_KEYS} kinds of tile can be keys"
    has_wall = any(t.is_wall and not t.bounce for t in game.tiles.values())
    if not has_wall and drafted_terrain(game):
        yield ("tiles",), "one tile must be plain wall or ground, with blocks = true"
    if game.border and game.tiles[game.border].count:
        yield ("border",), f"{game.border} has a count, so it cannot fill the border"
    is_side_view, needs_route = game.movement == "platformer", 'needs a metric of kind "route"'
    if game.physics and not is_side_view:
        yield ("physics",), 'it needs movement = "platformer"'
    if game.physics and game.physics.pits and game.border and game.tiles[game.border].blocks:
        yield ("physics", "pits"), "no one can fall out through a border that blocks"
    if game.terrain in (("rooms", "caves") if is_side_view else ("platforms",)):
        yield ("terrain",), f'"{game.terrain}" does not go with movement = "{game.movement}"'
    routes = [metric.through for metric in game.metrics.values() if metric.kind == "route"]
    if is_side_view and not routes:
        yield ("movement",), f"a platformer {needs_route}, which says how to win"
    if game.health and not routes:
        yield ("health",), f"a game with health {needs_route}, which says how to win"
    for name, tile in game.tiles.items() if game.physics else ():
        is_sought = name in (*named_by(game, "opened_by"), *(routes or [[]])[0][1:])
        yield from _physics_faults(game, name, tile, is_sought)
    yield from metric_faults(
        game.metrics, game.tiles, game.physics.mechanics if game.physics else ()
    )
    for name, tile in game.tiles.items():
        if tile.has_mechanics and not routes:
            yield ("tiles", name), f"a game with such a tile {needs_route}, which says how to win"
        elif tile.has_mechanics and [name] == routes[0][:1]:
            yield ("tiles", name), "the player begins on it, so it can have no mechanic of its own"
    effective = [
        name
        for name, tile in game.tiles.items()
        if tile.heal or tile.climbable or tile.one_way or tile.bounce or tile.has_mechanics
        or name in (*named_by(game, "opened_by", "held_by", "toggled_by"), *(routes or [[]])[0][1:])
    ]  # fmt: skip
    for name, metric in game.metrics.items():
        place = "metrics", name
        for stop in metric.through:
            if (tile := game.tiles[stop]).deadly or tile.pushable or tile.blocks > tile.opens:
                yield (*place, "through"), f"no route can visit {stop}, which blocks or is deadly"
        if metric.kind == "jumps" and not is_side_view:
            yield place, 'kind "jumps" needs movement = "platformer"'
        if name in game.tiles and game.tiles[name].number:
            yield place, f"the count of the tile {name} is a metric of this name already"
        for idle in (
            each
            for each in metric.tiles
            if metric.kind in ("needs", "uses") and each not in effective
        ):
            allowed = ", ".join(effective) or "none"
            yield (
                (*place, "tiles"),
                (
                    f"{idle} has no effect to lose. A key, ladder, plank, spring, potion, "
                    f"mechanic or stop of the route can be needed, and this game's are: {allowed}"
                ),
            )


def _tile_faults(game: GameFile, name: str, tile: TileEntry) -> Iterator[Fault]:
    place, blocks = ("tiles", name), tile.blocks or tile.opens
    yield from _unknown(
        (*place, "opened_by"), [tile.opened_by] if tile.opened_by else [], game.tiles
    )
    if tile.opened_by == name:
        yield (*place, "opened_by"), "a tile cannot open itself"
    if tile.deadly and blocks:
        yield place, "a tile that blocks cannot be deadly as well"
    for key in ("damage", "heal"):
        if getattr(tile, key) and not game.health:
            yield (*place, key), "it needs the game's `health`, such as health = 5, above [tiles]"
        if getattr(tile, key) and tile.blocks and not tile.opens:
            yield (*place, key), "it acts when the tile is entered, and this one blocks"
    if sum(map(bool, (tile.damage, tile.heal, tile.deadly))) > 1:
        yield place, "a tile may have only one of damage, heal and deadly"
    for key in ("climbable", "one_way", "bounce"):
        if getattr(tile, key) and not game.physics:
            yield (*place, key), "it needs a [physics] table, with jump_height and jump_gap"
        if getattr(tile, key) and tile.collect:
            yield (*place, key), "a tile that holds the player up cannot be collected"
    if sum(map(bool, (blocks, tile.climbable, tile.one_way))) > 1:
        yield place, "a tile may have only one of blocks or opened_by, climbable, and one_way"
    if tile.bounce and not (blocks or tile.one_way):
        yield (*place, "bounce"), "the player must stand on it: add blocks = true or one_way = true"


def _physics_faults(game: GameFile, name: str, tile: TileEntry, is_sought: bool) -> Iterator[Fault]:
    place, harms = ("tiles", name), tile.deadly or tile.damage > 0
    if tile.grants and not getattr(game.physics, tile.grants):
        value = {"air_jumps": 1, "wall_jump": "true", "dash": 3}[tile.grants]
        yield (
            (*place, "grants"),
            f"it needs the ability in [physics], such as {tile.grants} = {value}",
        )
    if tile.grants and (tile.is_wall or tile.deadly):
        yield (*place, "grants"), "it acts when the tile is entered, and this one blocks or kills"
    does_more = (
        tile.blocks or tile.opens or tile.climbable or tile.bounce or tile.heal or tile.grants
    )
    if tile.patrol and (does_more or is_sought or tile.one_way == harms):
        kinds = "a platform (one_way) or an enemy (deadly, or damage), and nothing more"
        yield (*place, "patrol"), f"with [physics], a tile that patrols is {kinds}"


def _mechanic_faults(game: GameFile, name: str, tile: TileEntry) -> Iterator[Fault]:
    place, is_walk = ("tiles", name), game.movement == "walk"
    for key in FROM_ABOVE:
        if getattr(tile, key) and not is_walk:
            yield (*place, key), 'it needs movement = "walk"'
    if tile.patrol and not (is_walk or game.physics):
        yield (*place, "patrol"), 'it needs movement = "walk", or a [physics] table'
    if tile.grants and not game.physics:
        yield (*place, "grants"), "it needs a [physics] table, with jump_height and jump_gap"
    for key, other in _GOES_WITH.items():
        if key in tile.model_fields_set and getattr(tile, key) and not getattr(tile, other):
            yield (*place, key), f"it needs `{other}` on the same tile"
    for key in ("held_by", "toggled_by"):
        yield from _unknown((*place, key), list(filter(None, [getattr(tile, key)])), game.tiles)
        if getattr(tile, key) == name:
            yield (*place, key), "a tile cannot open itself"
    if tile.held_by and not any(each.pushable for each in game.tiles.values()):
        yield (*place, "held_by"), "nothing can hold it open: no tile has pushable = true"
    if tile.teleport and tile.count not in (None, "2"):
        yield (*place, "count"), "a teleporter is a pair of one tile: write count = 2"
    if name == game.border and (tile.pushable or tile.teleport or tile.patrol):
        yield ("border",), f"{name} moves or teleports, so it cannot fill the border"
    has = {key: f"`{key}`" for key in TileEntry.model_fields if getattr(tile, key)}
    for key, what in (("held_by", "plate"), ("toggled_by", "lever"), ("opened_by", "key")):
        has |= {what: f"being a {what}"} if name in named_by(game, key) else {}
    if tile.opens:  # `blocks` then says nothing more
        has.pop("blocks", None)
    for key, others in _EXCLUDES.items():
        for other in others.split():
            if key in has and other in has:
                yield place, f"{has[key]} does not go with {has[other]} on one tile"


def metric_faults(
    metrics: Mapping[str, MetricEntry], tiles: Collection[str], mechanics: Collection[str] = ()
) -> Iterator[Fault]:
    """Yields each key that a metric lacks or has no use for, and each name that is unknown."""
    if len(metrics) > MAX_METRICS:
        yield ("metrics",), f"a game has at most {MAX_METRICS} metrics"
    for name, metric in metrics.items():
        place, keys = ("metrics", name), KINDS[metric.kind].keys.split()
        for field in ("tiles", "mechanics", "through", "from_", "to", "axis", "one_in"):
            key, names = field.strip("_"), getattr(metric, field)
            if field in metric.model_fields_set and not {key, f"{key}?"} & set(keys):
                yield (*place, key), f'kind "{metric.kind}" has no use for it'
            elif key in keys and not names:
                yield place, f'kind "{metric.kind}" needs the key "{key}"'
            elif key == "mechanics":
                for odd in (each for each in names if each not in mechanics):
                    none = f"this game has no mechanic {odd!r}, nor any other: name `tiles`"
                    unknown = unknown_name("mechanic", odd, mechanics) if mechanics else none
                    yield (*place, key), str(unknown)
            elif key not in ("axis", "one_in"):
                yield from _unknown((*place, key), names, tiles)
        if "mechanics?" in keys and not (metric.tiles or metric.mechanics):
            yield place, f'kind "{metric.kind}" needs the key "tiles" or "mechanics"'
        if metric.through and not 2 <= len(metric.through) <= MAX_STOPS:
            yield (*place, "through"), f"a route goes through 2 to {MAX_STOPS} tiles"


def _unknown(place: Place, names: list[str], tiles: Collection[str]) -> Iterator[Fault]:
    return ((place, str(unknown_name("tile", name, tiles))) for name in names if name not in tiles)
