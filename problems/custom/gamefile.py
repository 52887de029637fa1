"""From a `.toml` file, or its copy in a model, to a game. Errors name the line and the key."""

import base64
import binascii
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pcgrl.core import InputError, Problem, Size
from pcgrl.core.errors import unknown_name
from pcgrl.core.tile_mapping import Sheet
from pcgrl.problems.custom.conformance import declaration_faults
from pcgrl.problems.custom.described import DescribedGame
from pcgrl.problems.custom.schema import FORMAT_VERSION, GameFile, Place, faults, keys_at
from pcgrl.system.storage import check_format_version, parse_toml, read_small_text
from pcgrl.system.tile_sheets import cut_tile, read_sheet


class _Fault(InputError):
    def __init__(self, place: Place, message: str) -> None:
        super().__init__(f"{'.'.join(place)}: {message}" if place else message)
        self.place = place


def load_game_file(path: Path) -> Problem:
    text = re.sub(r"\r\n?", "\n", read_small_text(path))
    content = parse_toml(text, path)
    check_format_version(content.get("format_version", 1), FORMAT_VERSION, path)
    try:
        game, sheet = _checked({"name": path.stem} | content), None
        if entry := game.tileset:
            size = Size.parse(entry.tile_size)
            sheet = read_sheet(path.parent / entry.image, *size, entry.margin, entry.spacing)
        return _built(game, sheet)
    except _Fault as fault:
        line = _line_of(text, fault.place)
        raise InputError(f"{path}{f':{line}' * bool(line)}: {fault}") from None


def game_from_record(content: object, picture: object) -> Problem:
    """`picture` is the tile set, in base64. No file is opened."""
    if not isinstance(content, Mapping):
        raise InputError("its game is not a table")
    check_format_version(content.get("format_version", 1), FORMAT_VERSION, "its game")
    game, sheet = _checked(content), None
    if entry := game.tileset:
        try:
            png = base64.b64decode(str(picture), validate=True)
        except (binascii.Error, ValueError):
            raise InputError("its tile set is not base64") from None
        sheet = Sheet(png, *Size.parse(entry.tile_size), entry.margin, entry.spacing)
    return _built(game, sheet)


def _checked(content: Mapping[str, Any]) -> GameFile:
    try:
        game = GameFile.model_validate(_in_small_letters(content))
    except ValidationError as errors:
        # A misspelt key also leaves the right one missing, and is the better thing to report.
        error = min(errors.errors(), key=lambda each: each["type"] != "extra_forbidden")
        place = tuple(map(str, error["loc"]))
        message = f"{error['msg'].lower()}; got {error['input']!r}"
        if error["type"] == "extra_forbidden":
            message = str(unknown_name("key", place[-1], keys_at(place[:-1])))
        elif error["type"] == "missing":
            place, message = place[:-1], f'the key "{place[-1]}" is missing'
        elif error["type"] == "literal_error":
            choices = re.findall(r"'(\w+)'", error["ctx"]["expected"])
            message = str(unknown_name(place[-1], error["input"], choices))
        elif error["type"] == "model_type":
            message = f"expected a table, in curly brackets; got {error['input']!r}"
        elif cause := error.get("ctx", {}).get("error"):
            message = str(cause)
        raise _Fault(place, message) from None
    for place, message in faults(game):
        raise _Fault(place, message)
    return game


def _in_small_letters(content: Mapping[str, Any]) -> dict[str, Any]:
    """Our own keys; the names of tiles and metrics are the user's."""

    def lowered(table: Any) -> Any:
        if not isinstance(table, Mapping) or len({key.lower() for key in table}) < len(table):
            return table
        return {key.lower(): value for key, value in table.items()}

    top: dict[str, Any] = dict(lowered(content))
    for key in ("tiles", "metrics"):
        if isinstance(top.get(key), Mapping):
            top[key] = {name: lowered(entry) for name, entry in top[key].items()}
    return top


def _built(game: GameFile, sheet: Sheet | None) -> Problem:
    problem = DescribedGame(game, sheet)
    for place, message in declaration_faults(problem):
        raise _Fault(place, message)
    for name, clash in problem.tile_mapping.clashes():
        raise _Fault(("tiles", name, "id"), clash)
    for name in game.tiles:
        try:
            if sheet and (tile_id := problem.tile_mapping.first_id(name)):
                cut_tile(sheet, tile_id)
        except InputError as error:
            raise _Fault(("tiles", name, "id"), str(error)) from None
    return problem


def _line_of(text: str, place: Place) -> int:
    """Of the deepest key of `place` that can be found, each after the one before; or 0."""
    code, found = re.sub(r"(?m)^\s*?#.*", lambda match: "\n" * match[0].count("\n"), text), None
    for key in place:
        pattern = re.compile(
            rf"(?i)(?<![\w-])[\"']?{re.escape(key)}[\"']?[ \t]*(=|\.|\](?=\s*$))", re.M
        )
        found = pattern.search(code, found.start() + 1 if found else 0) or found
    return code.count("\n", 0, found.start()) + 1 if found else 0
