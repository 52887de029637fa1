"""Builds a new LDtk project for a game: its layers, entities, tile set and auto-layer rules."""

import warnings
from pathlib import Path

import numpy as np

from pcgrl.core import InputError, Problem
from pcgrl.core.tile_mapping import ID_BITS, Sheet, TileMapping
from pcgrl.drawing.art import variants_of
from pcgrl.drawing.edges import STEPS, all_shapes
from pcgrl.drawing.frames import draw_grid
from pcgrl.levels.ldtk.project import FORMAT_VERSION, Project, Table, identifier
from pcgrl.levels.ldtk.rules import ANYTHING, GROUP_STEP, corner_of, shape_of
from pcgrl.levels.placing import is_object
from pcgrl.levels.tiled.own_tiles import OwnTiles, own_ids, own_tiles
from pcgrl.system.claims import place_beside
from pcgrl.system.tile_sheets import picture_of, sheet_shape

SOLUTION_FIELD, METRIC_FIELD = "pcgrl_solution", "pcgrl_metric_"

# Each table has the keys that LDtk's schema requires, with the values that the editor begins with.
# fmt: off
_PROJECT: Table = {
    "jsonVersion": "1.5.3", "appBuildId": 473702, "nextUid": 1, "identifierStyle": "Free",
    "worldLayout": "LinearHorizontal", "worldGridWidth": 256, "worldGridHeight": 256,
    "defaultLevelWidth": 256, "defaultLevelHeight": 256, "defaultPivotX": 0, "defaultPivotY": 0,
    "bgColor": "#40465B", "defaultLevelBgColor": "#696A79", "minifyJson": False,
    "externalLevels": False, "exportTiled": False, "simplifiedExport": False,
    "imageExportMode": "None", "exportLevelBg": True, "pngFilePattern": None,
    "backupOnSave": False, "backupLimit": 10, "backupRelPath": None,
    "levelNamePattern": "Level_%idx", "tutorialDesc": None, "customCommands": [], "flags": [],
    "toc": [], "worlds": [],
}
_LAYER: Table = {
    "doc": None, "uiColor": None, "guideGridWid": 0, "guideGridHei": 0, "displayOpacity": 1,
    "inactiveOpacity": 1, "hideInList": False, "hideFieldsWhenInactive": True,
    "canSelectWhenInactive": True, "renderInWorldView": True, "pxOffsetX": 0, "pxOffsetY": 0,
    "parallaxFactorX": 0, "parallaxFactorY": 0, "parallaxScaling": True, "requiredTags": [],
    "excludedTags": [], "autoTilesKilledByOtherLayerUid": None, "uiFilterTags": [],
    "useAsyncRender": False, "intGridValues": [], "intGridValuesGroups": [], "autoRuleGroups": [],
    "autoSourceLayerDefUid": None, "tilesetDefUid": None, "tilePivotX": 0, "tilePivotY": 0,
    "biomeFieldUid": None,
}
_ENTITY: Table = {
    "tags": [], "exportToToc": False, "allowOutOfBounds": False, "doc": None, "resizableX": False,
    "resizableY": False, "minWidth": None, "maxWidth": None, "minHeight": None, "maxHeight": None,
    "keepAspectRatio": False, "tileOpacity": 1, "fillOpacity": 0.08, "lineOpacity": 1,
    "hollow": False, "renderMode": "Rectangle", "showName": True, "tilesetId": None,
    "tileRenderMode": "FitInside", "tileRect": None, "uiTileRect": None, "nineSliceBorders": [],
    "maxCount": 0, "limitScope": "PerLevel", "limitBehavior": "MoveLastOne", "pivotX": 0,
    "pivotY": 0, "fieldDefs": [],
}
_FIELD: Table = {
    "isArray": False, "canBeNull": True, "editorDisplayMode": "Hidden", "editorDisplayScale": 1,
    "editorDisplayPos": "Above", "editorLinkStyle": "StraightArrow", "editorAlwaysShow": False,
    "editorShowInWorld": True, "editorCutLongValues": True, "useForSmartColor": False,
    "exportToToc": False, "searchable": False, "defaultOverride": None, "symmetricalRef": False,
    "autoChainRef": True, "allowOutOfLevelRef": True, "allowedRefs": "OnlySame",
    "allowedRefTags": [],
}
_GROUP: Table = {
    "color": None, "icon": None, "active": True, "isOptional": False, "usesWizard": False,
    "requiredBiomeValues": [], "biomeRequirementMode": 0,
}
_RULE: Table = {
    "active": True, "alpha": 1, "chance": 1, "breakOnMatch": False, "flipX": False, "flipY": False,
    "xModulo": 1, "yModulo": 1, "xOffset": 0, "yOffset": 0, "tileXOffset": 0, "tileYOffset": 0,
    "tileRandomXMin": 0, "tileRandomXMax": 0, "tileRandomYMin": 0, "tileRandomYMax": 0,
    "checker": "None", "tileMode": "Single", "pivotX": 0, "pivotY": 0, "invalidated": False,
    "perlinActive": False, "perlinSeed": 0, "perlinScale": 0.2, "perlinOctaves": 2,
}
# fmt: on


def new_project(problem: Problem, path: Path, salt: object) -> Project:
    """Returns a project with no levels, and writes its picture of tiles beside `path`."""
    header = {"fileType": "LDtk Project JSON", "app": "LDtk", "appVersion": _PROJECT["jsonVersion"]}
    header |= {"pcgrl_format_version": FORMAT_VERSION}
    defs: Table = {key: [] for key in ("layers", "entities", "tilesets", "enums", "externalEnums")}
    root = {"__header__": header, "iid": "", **_PROJECT, "defs": defs, "levels": []}
    project = Project(path, root)
    root |= {"iid": project.iid(salt), "dummyWorldIid": project.iid(salt, "world")}
    art = _art(problem)
    side = art.sheet.tile_width
    root |= {f"default{key}": side for key in ("GridSize", "EntityWidth", "EntityHeight")}
    defs["tilesets"].append(tileset := _tileset(project, problem, art.sheet))
    add_layer(project, "Entities", "Entities", side)
    grid = add_layer(project, "IntGrid", identifier(problem.tile_mapping.layer or "Walls"), side)
    grid |= {"tilesetDefUid": tileset["uid"], "intGridValues": [], "autoRuleGroups": []}
    grid["intGridValuesGroups"] = []
    columns = sheet_shape(art.sheet)[0]

    def tile_id(gid: int) -> int:
        row, column = divmod(gid - 1, columns)
        return int(row * tileset["__cWid"] + column)

    for number, tile in enumerate(problem.tiles[: problem.placeable_count]):
        if is_object(problem, number):
            entity = add_entity(project, problem, number, side)
            if gid := art.gids.get((number, 0)):
                x, y = corner_of(tileset, tile_id(gid))
                box = {"tilesetUid": tileset["uid"], "x": x, "y": y, "w": side, "h": side}
                entity |= {"renderMode": "Tile", "tilesetId": tileset["uid"], "tileRect": box}
                entity |= {"lineOpacity": 0, "fillOpacity": 0, "showName": False}
        elif number != problem.floor:
            value = _add_value(grid, problem, number)
            patterns = [
                (p, tile_id(gid)) for p, gid in _patterns(problem, art, number, value) if gid
            ]
            _add_rules(project, grid, tile.name, patterns, value)
    if floor := art.gids.get((problem.floor, 0)):
        _add_rules(
            project, grid, "ground", [([n], tile_id(floor)) for n in (ANYTHING, -ANYTHING)], None
        )
    fields = {SOLUTION_FIELD: "String"}
    fields |= {
        METRIC_FIELD + name: "Float" if name in problem.fractional_metrics else "Int"
        for name in problem.metric_names
    }
    for name, kind in fields.items():
        add_field(project, name, kind)
    return project


def add_field(project: Project, name: str, kind: str) -> None:
    """Defines a field of levels, unless the project has it."""
    fields = project.defs.setdefault("levelFields", [])
    if all(each["identifier"] != identifier(name) for each in fields):
        field = {"identifier": identifier(name), "uid": project.next_uid(), "__type": kind}
        fields.append(field | {"type": f"F_{kind}", **_FIELD})


def add_layer(project: Project, kind: str, name: str, side: int) -> Table:
    """Defines a layer of this kind, and returns it. One of entities goes on top."""
    layers = project.defs["layers"]
    while any(each["identifier"].lower() == name.lower() for each in layers):
        name += "_2"
    layer = {"__type": kind, "identifier": name, "type": kind, "uid": project.next_uid()}
    layer |= {"gridSize": side, **_LAYER}
    layers.insert(0 if kind == "Entities" else len(layers), layer)
    return layer


def add_entity(project: Project, problem: Problem, number: int, side: int) -> Table:
    """Defines an entity of one cell for the tile `number`, and returns it."""
    name = identifier(problem.tiles[number].name)
    styles = {"Capitalize": name.capitalize(), "Uppercase": name.upper(), "Lowercase": name.lower()}
    name = styles.get(project.root.get("identifierStyle", "Capitalize"), name)
    entity: Table = {"identifier": name, "uid": project.next_uid()}
    entity |= {"width": side, "height": side, "color": _colour(problem, number), **_ENTITY}
    project.defs["entities"].append(entity)
    return entity


def _add_value(layer: Table, problem: Problem, number: int) -> int:
    """Defines the IntGrid value for the tile `number`, and returns it: the user's, if rules allow.

    A pattern's 2100 means group 1, so such a value is made the only member of its group.
    """
    name, given = problem.tiles[number].name, TileMapping(problem.tile_mapping.plain_ids)
    value, values = max(0, given.first_id(name) or 0), layer["intGridValues"]
    group = max(0, value // GROUP_STEP - 1)
    is_free = 0 < group < GROUP_STEP - 1 and all(each["groupUid"] != group for each in values)
    if is_free:
        entry = {"uid": group, "identifier": identifier(name), "color": None}
        layer["intGridValuesGroups"].append(entry)
    elif not 0 < value < GROUP_STEP:
        taken, asked, group = {each["value"] for each in values}, value, 0
        free = (each for each in range(1, GROUP_STEP) if each not in taken)
        if not (value := next((each for each in free if given.tile_of(each) is None), 0)):
            raise InputError(f"the ranges of --tile leave no IntGrid value under 1000 for {name}")
        if asked:
            warnings.warn(
                f"{name} gets the IntGrid value {value}, since LDtk's rules would take {asked} "
                "for a group of values",
                stacklevel=1,
            )
    kind = {"identifier": identifier(name), "color": _colour(problem, number)}
    values.append({"value": value, **kind, "tile": None, "groupUid": group})
    return value


def _colour(problem: Problem, number: int) -> str:
    pixel = draw_grid(problem, np.full((1, 1), number, np.uint8), 1)
    return (problem.tiles[number].colour or f"#{pixel.tobytes().hex()}").upper()


def _art(problem: Problem) -> OwnTiles:
    """Returns the user's pictures if their tiles are square, as LDtk's are, or else ours."""
    mapping = problem.tile_mapping
    if mapping.sheet and mapping.sheet.tile_width == mapping.sheet.tile_height:
        return own_tiles(problem, tuple(mapping.first_id(tile.name) or 0 for tile in problem.tiles))
    plain = problem.changed(tile_mapping=TileMapping(layered=True))
    return own_tiles(plain, tuple(own_ids(plain).tolist()))


def _tileset(project: Project, problem: Problem, sheet: Sheet) -> Table:
    width, height = picture_of(sheet.png).size
    link = place_beside(project.path.parent, f"{problem.name}-tiles.png", sheet.png)
    tileset = {
        "identifier": "Tiles", "uid": project.next_uid(),
        "relPath": link, "embedAtlas": None, "pxWid": width, "pxHei": height,
        "tileGridSize": sheet.tile_width, "spacing": sheet.spacing, "padding": sheet.margin,
        "tags": [], "tagsSourceEnumUid": None, "enumTags": [], "customData": [],
        "savedSelections": [], "cachedPixelData": None,
    }  # fmt: skip
    return dict(zip(("__cWid", "__cHei"), shape_of(tileset), strict=True)) | tileset


def _patterns(
    problem: Problem, art: OwnTiles, number: int, value: int
) -> list[tuple[list[int], int]]:
    """Returns the pattern for each shape of a tile, with its gid; one in all if it has no edges."""
    is_users = art.sheet is problem.tile_mapping.sheet
    found = []
    for shape in all_shapes("stone"):
        pattern = np.full((3, 3), value)
        for bit, (dx, dy) in enumerate(STEPS):
            is_hidden = bit % 2 and (shape >> (bit - 1) | shape >> (bit + 1) % 8) & 1
            pattern[1 + dy, 1 + dx] = 0 if is_hidden else -value if shape >> bit & 1 else value
        around = np.where(pattern == value, number, problem.floor).astype(np.uint8)
        variant = int(variants_of(problem, around, 0)[1][1, 1])
        gid = variant if is_users else art.gids.get((number, variant), 0)
        gid = gid if 0 < gid <= ID_BITS else art.gids.get((number, 0), 0)  # a rule cannot turn it
        found.append((pattern.ravel().tolist(), gid))
    return found if len({gid for _, gid in found}) > 1 else [([value], found[0][1])]


def _add_rules(
    project: Project,
    layer: Table,
    name: str,
    patterns: list[tuple[list[int], int]],
    outside: int | None,
) -> None:
    rules = [
        {"uid": project.next_uid(), "size": 3 if len(pattern) > 1 else 1, "pattern": pattern}
        | {"tileRectsIds": [[tile]], "outOfBoundsValue": outside, **_RULE}
        for pattern, tile in patterns
    ]
    layer["autoRuleGroups"].append(
        {"uid": project.next_uid(), "name": name, "rules": rules, **_GROUP}
    )
