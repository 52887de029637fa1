"""Tiled's JSON and its XML say the same things. We work on the XML, and convert at the ends."""

import copy
import json
import re
from typing import Any
from xml.etree.ElementTree import Element, SubElement

Table = dict[str, Any]

_UNKNOWN = "pcgrl-json"  # an attribute that carries what the XML has no place for
_LAYERS = {"tilelayer": "layer", "objectgroup": "objectgroup", "imagelayer": "imagelayer"}
_LAYERS["group"] = "group"
# (tag, JSON key) -> the tag of each of its items
_LISTS = {
    ("map", "tilesets"): "tileset", ("tileset", "tiles"): "tile",
    ("objectgroup", "objects"): "object", ("wangset", "colors"): "wangcolor",
    ("wangset", "wangtiles"): "wangtile",
}  # fmt: skip
_WRAPPED = {"properties": "property", "animation": "frame", "wangsets": "wangset"}
_SINGLE = ("tileoffset", "grid", "transformations", "objectgroup", "text")
_IMAGE = {"image": "source", "imagewidth": "width", "imageheight": "height"}
_IMAGE["transparentcolor"] = "trans"
_FLAGS = re.compile(
    "infinite|visible|locked|repeat[xy]|wrap|bold|italic|underline|strikeout|kerning|[hv]flip"
    "|rotate|preferuntransformed"
)
_NUMBERS = re.compile(
    "(first)?gid|id|x|y|(tile|image)?(width|height)|next(layer|object)id|compressionlevel|opacity"
    "|(offset|parallax|parallaxorigin|start)[xy]|rotation|margin|spacing|columns|tilecount|tileid"
    "|duration|probability|pixelsize|tile"
)
_LAYER_DEFAULTS = {"name": "", "x": 0, "y": 0, "opacity": 1, "visible": True}
_DEFAULTS: dict[str, Table] = {
    "map": {"type": "map", "infinite": False, "layers": [], "tilesets": []},
    "tileset": {"margin": 0, "spacing": 0},
    "object": {"name": "", "type": "", "width": 0, "height": 0, "rotation": 0, "visible": True},
    "property": {"type": "string"},
    **{tag: {"type": kind, **_LAYER_DEFAULTS} for kind, tag in _LAYERS.items()},
}
_DEFAULTS["objectgroup"] |= {"draworder": "topdown", "objects": []}
_DEFAULTS["group"] |= {"layers": []}
_DEFAULTS["imagelayer"] |= {"image": ""}


def to_xml(tag: str, table: Table) -> Element:
    element, unknown = Element(tag), {}
    rest = {key: value for key, value in table.items() if key not in ("encoding", "compression")}
    if tag in ("map", "tileset", *_LAYERS.values()):
        rest.pop("type", None)
    # Tiled wants properties and tile sets before the layers that use them.
    for key in sorted(rest, key=lambda key: (key != "properties", key == "layers")):
        value = rest[key]
        if key == "layers":
            element.extend(to_xml(_LAYERS[each["type"]], each) for each in value)
        elif (tag, key) in _LISTS and isinstance(value, list):
            element.extend(to_xml(_LISTS[tag, key], each) for each in value)
        elif key in _WRAPPED and isinstance(value, list):
            SubElement(element, key).extend(to_xml(_WRAPPED[key], each) for each in value)
        elif key in _SINGLE and isinstance(value, dict):
            element.append(to_xml(key, value))
        elif key in ("data", "chunks"):
            element.append(_data_to_xml(table))
        elif key in ("polygon", "polyline"):
            SubElement(element, key, points=" ".join(f"{at['x']},{at['y']}" for at in value))
        elif key in ("ellipse", "point"):
            element.extend([Element(key)] * bool(value))
        elif key in _IMAGE:
            image = element.find("image")
            image = SubElement(element, "image") if image is None else image
            image.set(_IMAGE[key], str(value).removeprefix("#" * (key != "image")))
        elif (tag, key) == ("text", "text"):
            element.text = str(value)
        elif (tag, key) == ("property", "value") and isinstance(value, dict):
            members = (_member(name, each) for name, each in value.items())
            SubElement(element, "properties").extend(to_xml(tag, each) for each in members)
        elif key == "wangid":
            element.set(key, ",".join(map(str, value)))
        elif isinstance(value, dict | list) or value is None:
            unknown[key] = value
        elif isinstance(value, bool):
            element.set(key, str(value).lower() if tag == "property" else str(int(value)))
        else:
            element.set(key, str(value))
    if unknown:
        element.set(_UNKNOWN, json.dumps(unknown))
    return element


def drop_json_only(root: Element) -> None:
    for element in root.iter():
        element.attrib.pop(_UNKNOWN, None)


def _member(name: str, value: object) -> Table:
    kinds = {bool: "bool", int: "int", float: "float", dict: "class"}
    return {"name": name, "type": kinds.get(type(value), "string"), "value": value}


def _data_to_xml(layer: Table) -> Element:
    data = Element("data", encoding=str(layer.get("encoding") or "csv"))
    if layer.get("compression"):
        data.set("compression", str(layer["compression"]))
    for part in layer.get("chunks", [layer]):
        target = data if part is layer else SubElement(data, "chunk")
        for key in ("x", "y", "width", "height") if part is not layer else ():
            target.set(key, str(part[key]))
        cells = part["data"]
        target.text = cells if isinstance(cells, str) else ",".join(map(str, cells))
    return data


def to_json(element: Element) -> Table:
    tag = element.tag
    defaults = {} if "source" in element.attrib else _DEFAULTS.get(tag, {})
    table: Table = copy.deepcopy(defaults) | json.loads(element.get(_UNKNOWN, "{}"))
    table |= {key: _typed(key, text) for key, text in element.items() if key != _UNKNOWN}
    lists = {item: key for (parent, key), item in _LISTS.items() if parent == tag}
    for child in element:
        if child.tag in _LAYERS.values() and tag in ("map", "group"):
            table["layers"].append(to_json(child))
        elif child.tag in lists:
            table.setdefault(lists[child.tag], []).append(to_json(child))
        elif child.tag in _WRAPPED:
            table[child.tag] = [to_json(each) for each in child]
        elif child.tag in _SINGLE:
            table[child.tag] = to_json(child)
        elif child.tag == "data":
            table |= _data_to_json(child)
        elif child.tag in ("polygon", "polyline"):
            points = (each.split(",") for each in child.get("points", "").split())
            table[child.tag] = [{"x": _typed("x", x), "y": _typed("y", y)} for x, y in points]
        elif child.tag in ("ellipse", "point"):
            table[child.tag] = True
        elif child.tag == "image":
            found = {key: child.get(name) for key, name in _IMAGE.items()}
            table |= {key: _typed(key, text) for key, text in found.items() if text is not None}
    if tag == "text":
        table["text"] = element.text or ""
    if tag == "property":
        table["value"] = _value_of(table, element.get("value", element.text or ""))
    return table


def _typed(key: str, text: str) -> object:
    if _FLAGS.fullmatch(key):
        return text in ("1", "true")
    if key == "wangid":
        return [int(each, 0) for each in text.split(",")]
    if key == "transparentcolor":
        return f"#{text.removeprefix('#')}"
    if _NUMBERS.fullmatch(key):
        return int(text) if re.fullmatch(r"-?\d+", text) else float(text)
    return text


def _value_of(entry: Table, text: str) -> object:
    if entry["type"] == "class":
        return {each["name"]: each["value"] for each in entry.pop("properties", [])}
    if entry["type"] == "bool":
        return text == "true"
    return _typed("x", text or "0") if entry["type"] in ("int", "float", "object") else text


def _data_to_json(data: Element) -> Table:
    is_packed = data.get("encoding") == "base64"

    def cells(part: Element) -> object:
        if is_packed:
            return (part.text or "").strip()
        listed = (part.text or "").replace(",", " ").split()
        return [int(each) for each in listed or (tile.get("gid", "0") for tile in part)]

    table: Table = dict(data.items()) if is_packed else {}
    if chunks := data.findall("chunk"):
        places = ({key: _typed(key, text) for key, text in chunk.items()} for chunk in chunks)
        return table | {
            "chunks": [at | {"data": cells(c)} for at, c in zip(places, chunks, strict=True)]
        }
    return table | {"data": cells(data)}
