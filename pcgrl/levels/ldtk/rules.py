"""Applies a project's auto-layer rules to a level, since engines read only the tiles they give.

Rules that use Perlin noise are passed over, and chances are drawn with our own random numbers.
"""

from collections.abc import Iterator

import numpy as np

from pcgrl.core.arrays import Flags, Ints
from pcgrl.levels.ldtk.project import Table

ANYTHING = 1_000_001  # in a pattern; its negative means an empty cell
_GROUP_STEP = 1000  # a pattern names a group of values as this times one more than its uid


def apply_rules(defs: Table, level: Table) -> None:
    """Fills `autoLayerTiles` in each layer of `level`, by the definitions in `defs`."""
    layers = {each["uid"]: each for each in defs["layers"]}
    tilesets = {each["uid"]: each for each in defs["tilesets"]}
    instances = {each["layerDefUid"]: each for each in level["layerInstances"]}
    fields = {each["defUid"]: each["__value"] for each in level["fieldInstances"]}
    for uid, instance in instances.items():
        layer, tileset = layers[uid], tilesets.get(instance.get("__tilesetDefUid"))
        source = instances.get(layer.get("autoSourceLayerDefUid") or uid)
        if not (tileset and source and source["intGridCsv"] and layer["autoRuleGroups"]):
            continue
        values = np.reshape(source["intGridCsv"], (source["__cHei"], source["__cWid"]))
        kinds = layers[source["layerDefUid"]]["intGridValues"]
        biomes = set(np.ravel([fields.get(layer.get("biomeFieldUid"))]))
        is_open, tiles = np.ones(values.shape, bool), list[list[Table]]()
        for rule in _active_rules(layer, instance, biomes):
            random = np.random.default_rng([instance["seed"], rule["uid"]])
            allowed = _on_lattice(rule, values.shape) & (
                random.random(values.shape) < rule["chance"]
            )
            for flips in (f for f in range(4) if not f & ~(rule["flipX"] + 2 * rule["flipY"])):
                cells = allowed & is_open & _matches(rule, flips, values, kinds)
                tiles.append(list(_tiles(rule, flips, cells, layer["gridSize"], tileset, random)))
                is_open &= ~(cells & rule["breakOnMatch"])
        instance["autoLayerTiles"] = [tile for part in reversed(tiles) for tile in part]


def _active_rules(layer: Table, instance: Table, biomes: set[str]) -> Iterator[Table]:
    for group in layer["autoRuleGroups"]:
        wanted = set(group.get("requiredBiomeValues", ()))
        is_on = (
            group["uid"] in instance["optionalRules"] if group["isOptional"] else group["active"]
        )
        if wanted:
            is_on = is_on and (
                wanted <= biomes if group["biomeRequirementMode"] else wanted & biomes
            )
        for rule in group["rules"] if is_on else ():
            if rule["active"] and not rule["perlinActive"] and _choices(rule):
                yield rule


def _choices(rule: Table) -> list[list[int]]:
    """Returns the stamps, each a list of tiles, of which a match gets one."""
    if "tileRectsIds" in rule:
        return list(rule["tileRectsIds"])
    ids = rule["tileIds"]  # before LDtk 1.5
    return [ids] * bool(ids) if rule["tileMode"] == "Stamp" else [[each] for each in ids]


def _on_lattice(rule: Table, shape: tuple[int, ...]) -> Flags:
    ys, xs = np.indices(shape)
    across, down = max(1, rule["xModulo"]), max(1, rule["yModulo"])
    x = xs + ys // down % 2 if rule["checker"] == "Horizontal" else xs - rule.get("xOffset", 0)
    y = ys + xs // across % 2 if rule["checker"] == "Vertical" else ys - rule.get("yOffset", 0)
    on_lattice: Flags = (x % across == 0) & (y % down == 0)
    return on_lattice


def _matches(rule: Table, flips: int, values: Ints, kinds: list[Table]) -> Flags:
    size, outside = rule["size"], rule.get("outOfBoundsValue")
    pattern = np.reshape(rule["pattern"], (size, size))
    pattern = pattern[:: -1 if flips & 2 else 1, :: -1 if flips & 1 else 1]
    padded = np.pad(values, size // 2, constant_values=-1 if outside is None else outside)
    matches = np.ones(values.shape, bool)
    for y, x in np.argwhere(pattern).tolist():
        seen, wanted = padded[y:, x:][: len(values), : values.shape[1]], abs(pattern[y, x])
        group = [e["value"] for e in kinds if (e.get("groupUid", 0) + 1) * _GROUP_STEP == wanted]
        is_wanted = seen > 0 if wanted == ANYTHING else np.isin(seen, group or [wanted])
        matches &= (seen >= 0) & (is_wanted == (pattern[y, x] > 0))
    return matches


def _tiles(
    rule: Table, flips: int, cells: Flags, side: int, tileset: Table, random: np.random.Generator
) -> Iterator[Table]:
    choices, signs = _choices(rule), np.array([-1 if flips & bit else 1 for bit in (1, 2)])
    step, pivot = tileset["tileGridSize"] + tileset["spacing"], (rule["pivotX"], rule["pivotY"])
    moved, least, most = (
        np.array([rule.get(key.format(axis), 0) for axis in "XY"])
        for key in ("tile{}Offset", "tileRandom{}Min", "tileRandom{}Max")
    )
    for y, x in np.argwhere(cells).tolist():
        ids = choices[random.integers(len(choices))]
        places = np.array([divmod(each, tileset["__cWid"])[::-1] for each in ids])
        aside = (places - places.min(0) - np.ptp(places, 0) * pivot) * side
        aside += moved + random.integers(least, np.maximum(least, most) + 1)
        pixels = (np.array([x, y]) * side + aside.astype(int) * signs).tolist()
        for tile, at, place in zip(ids, pixels, tileset["padding"] + places * step, strict=True):
            origin = [rule["uid"], y * cells.shape[1] + x]
            yield {"px": at, "src": place.tolist(), "f": flips, "t": tile, "d": origin} | {
                "a": rule.get("alpha", 1)
            }
