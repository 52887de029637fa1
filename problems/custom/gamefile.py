"""From a `.toml` file, or its copy in a model, to a game. Errors name the line and the key."""

import base64
import binascii
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from pcgrl.core import InputError, Problem, Size
from pcgrl.core.errors import unknown_name
from pcgrl.core.tile_mapping import Sheet
from pcgrl.problems.custom.conformance import declaration_faults
from pcgrl.problems.custom.explored import ExploredGame, WalkedGame
from pcgrl.problems.custom.extension import ExtensionGame, extension_faults
from pcgrl.problems.custom.faults import faults
from pcgrl.problems.custom.schema import (
    FORMAT_VERSION,
    ExtensionFile,
    Fault,
    GameFile,
    MetricEntry,
    Place,
    keys_at,
    limits_at,
)
from pcgrl.problems.custom.toml_game import TomlGame
from pcgrl.problems.games import PROBLEMS, built_in, built_in_name
from pcgrl.system.parsing import check_format_version, parse_toml, read_small_text
from pcgrl.system.tile_sheets import cut_tile, read_sheet

Table = TypeVar("Table", bound=BaseModel)


class _Fault(InputError):
    def __init__(self, place: Place, message: str) -> None:
        super().__init__(f"{'.'.join(place)}: {message}" if place else message)
        self.place = place


def load_game_file(path: Path) -> Problem:
    """Returns the game of a `.toml` file. Raises InputError with the line and key of a fault."""
    text = re.sub(r"\r\n?", "\n", read_small_text(path))
    content = parse_toml(text, path)
    check_format_version(content.get("format_version", 1), FORMAT_VERSION, path)
    try:
        content = _in_small_letters(content)
        if "extends" in content:
            return _extension({"name": path.stem} | content)
        game = checked_content({"name": path.stem} | content)
        return built(game, sheet_of(game, path.parent))
    except _Fault as fault:
        line = _line_of(text, fault.place)
        raise InputError(f"{path}{f':{line}' * bool(line)}: {fault}") from None


def sheet_of(game: GameFile, folder: Path) -> Sheet | None:
    """Reads the game's tile set from `folder`, if it has one."""
    if not (entry := game.tileset):
        return None
    size = Size.parse(entry.tile_size)
    return read_sheet(folder / entry.image, *size, entry.margin, entry.spacing)


def game_from_record(content: object, picture: object) -> Problem:
    """Returns the game that a model stores, with its tile set `picture` in base64.

    No file is opened. Raises InputError if either is damaged.
    """
    if not isinstance(content, Mapping):
        raise InputError("its game is not a table")
    check_format_version(content.get("format_version", 1), FORMAT_VERSION, "its game")
    if "extends" in content:
        return _extension(content)
    game, sheet = checked_content(content), None
    if entry := game.tileset:
        try:
            png = base64.b64decode(str(picture), validate=True)
        except (binascii.Error, ValueError):
            raise InputError("its tile set is not base64") from None
        sheet = Sheet(png, *Size.parse(entry.tile_size), entry.margin, entry.spacing)
    return built(game, sheet)


def checked_metrics(base: Problem, tables: Mapping[str, Any]) -> dict[str, MetricEntry]:
    """Returns the entries of a `[metrics]` table that is to be added to `base`.

    Raises:
        InputError: An entry is wrong. The message names it.
    """
    entries = _parsed(ExtensionFile, {"name": "", "extends": "", "metrics": dict(tables)}).metrics
    refuse(extension_faults(base, entries))
    return entries


def _extension(content: Mapping[str, Any]) -> Problem:
    file = _parsed(ExtensionFile, content)
    if not (name := built_in_name(file.extends)):
        raise _Fault(("extends",), str(unknown_name("built-in game", file.extends, PROBLEMS)))
    refuse(extension_faults(built_in(name), file.metrics))
    problem = ExtensionGame(built_in(name), file)
    refuse(declaration_faults(problem))
    return problem


def refuse(found: Iterable[Fault]) -> None:
    """Raises InputError for the first fault, if there is any."""
    for place, message in found:
        raise _Fault(place, message)


def checked_content(
    content: Mapping[str, Any], faults_of: Callable[[GameFile], Iterable[Fault]] | None = None
) -> GameFile:
    """Returns a game file's keys, once their types and then `faults_of` have been checked."""
    game = _parsed(GameFile, content)
    refuse((faults_of or faults)(game))
    return game


def _parsed(kind: type[Table], content: Mapping[str, Any]) -> Table:
    try:
        return kind.model_validate(_in_small_letters(content))
    except ValidationError as errors:
        # A misspelt key also leaves the right one missing, and is the better thing to report.
        error = min(errors.errors(), key=lambda each: each["type"] != "extra_forbidden")
        place = tuple(map(str, error["loc"]))
        message = f"{error['msg'].lower()}; got {error['input']!r}"
        if error["type"] == "extra_forbidden":
            message = str(unknown_name("key", place[-1], keys_at(place[:-1], kind)))
        elif error["type"] == "missing":
            place, message = place[:-1], f'the key "{place[-1]}" is missing'
        elif error["type"] == "literal_error":
            choices = re.findall(r"'(\w+)'", error["ctx"]["expected"])
            message = str(unknown_name(place[-1], error["input"], choices))
        elif error["type"] == "model_type" and len(place) > 1 and place[-1] in kind.model_fields:
            message = "this key belongs at the top of the file: move it above [tiles]"
        elif error["type"] == "model_type":
            message = f"expected a table, in curly brackets; got {error['input']!r}"
        elif error["type"] in ("greater_than_equal", "less_than_equal"):
            low, high = limits_at(place)
            allowed = f"from {low} to {high:,.0f}" if high else f"{low} or more"
            message = f"it must be {allowed}; got {error['input']}"
        elif cause := error.get("ctx", {}).get("error"):
            message = str(cause)
        raise _Fault(place, message) from None


def _in_small_letters(content: Mapping[str, Any]) -> dict[str, Any]:
    """Returns `content` with our own keys lowered. The names of tiles and metrics are kept."""

    def lowered(table: Any) -> Any:
        if not isinstance(table, Mapping) or len({key.lower() for key in table}) < len(table):
            return table
        return {key.lower(): value for key, value in table.items()}

    top: dict[str, Any] = dict(lowered(content))
    for key in ("tiles", "metrics"):
        if isinstance(top.get(key), Mapping):
            top[key] = {name: lowered(entry) for name, entry in top[key].items()}
    return top | {key: lowered(top[key]) for key in ("physics", "tileset") if key in top}


def built(game: GameFile, sheet: Sheet | None, problem: Problem | None = None) -> Problem:
    """Returns the game of a checked file, or `problem`, once its tiles have been checked too."""
    kind = ExploredGame if game.health or game.physics else TomlGame
    is_walked = game.movement == "walk" and any(tile.has_mechanics for tile in game.tiles.values())
    problem = problem or (WalkedGame if is_walked else kind)(game, sheet)
    refuse(declaration_faults(problem))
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
    """Returns the line of the deepest key of `place` that can be found, or 0."""
    code, found = re.sub(r"(?m)^\s*?#.*", lambda match: "\n" * match[0].count("\n"), text), None
    for key in place:
        pattern = re.compile(
            rf"(?i)(?<![\w-])[\"']?{re.escape(key)}[\"']?[ \t]*(=|\.|\](?=\s*$))", re.M
        )
        found = pattern.search(code, found.start() + 1 if found else 0) or found
    return code.count("\n", 0, found.start()) + 1 if found else 0
