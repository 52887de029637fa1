"""Reads and writes `.jsonl`: one JSON object for each level."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pcgrl.core import InputError, Level, Problem
from pcgrl.levels.formats import Entry, Format, LevelFile
from pcgrl.levels.puzzlescript import game_of
from pcgrl.problems import built_in_name
from pcgrl.system.parsing import check_format_version, parse_json

FORMAT_VERSION = 1
_DETAILS = (
    "archive", "seed", "attempt", "source", "method", "start", "edits", "changes", "locked",
    "rooms",
)  # fmt: skip
# What a record says of a level that is no longer true once it is edited.
_OUTDATED = {
    *_DETAILS, "targets", "verdict", "reason", "place", "solution_length_at_most", "dead_ends",
    "out_of_reach", "findings_are_complete",
}  # fmt: skip
_OUR_KEYS = _OUTDATED | {"format_version", "problem", "rows", "metrics", "goal_met", "solution"}
_OUR_KEYS |= {"entrance", "exit"}


class JsonlFormat(Format):
    """Reads and writes records, which hold all that is known of a level."""

    suffixes = (".jsonl",)
    keeps = ("solution", "metrics", "targets", "locks", "origin")

    @classmethod
    def recognises(cls, problem: Problem, source: LevelFile) -> bool:
        begun = (line.lstrip() for _, line in source.head if line.lstrip().startswith('{"'))
        has_record = any(set(line) - problem.tile_numbers.keys() for line in begun)  # no row
        return has_record or source.suffix in cls.suffixes

    @classmethod
    def read(cls, problem: Problem, source: LevelFile) -> Iterator[Entry]:
        """Yields an entry for each record, and skips titles and comments."""
        begun = False
        for number, indented in source.lines():
            line = indented.lstrip()
            is_title = not begun and not any(mark in line for mark in '{}["')
            if not line or is_title or line.startswith(("#", "//", "```")):
                continue
            if not begun and line in ("[", "{"):
                raise InputError("this is JSON over several lines; give one level on each line")
            begun = True
            try:
                level = _read_record(problem, indented)
                yield Entry(number, level, rewrite=partial(_rewrite, line))
            except InputError as error:
                yield Entry(number, error=str(error))

    @classmethod
    def left_behind(cls, path: Path, entries: Sequence[Entry]) -> str:
        starts = {each.line for each in entries}
        records = (json.loads(line) for at, line in LevelFile(path).lines() if at in starts)
        others = {key for each in records for key in each if key.lower() not in _OUR_KEYS}
        return f"the keys {', '.join(sorted(others))}" if others else ""

    def add(self, level: Level) -> None:
        self.file.write(json.dumps(level_record(level)).encode() + b"\n")


def level_record(level: Level) -> dict[str, Any]:
    """Returns the JSON object for `level`: its rows, metrics, solution and origin."""
    solution, usual = level.verdict.solution, level.problem.goal(level.size)
    record = {
        "format_version": FORMAT_VERSION,
        "problem": level.problem.name,
        "rows": level.rows,
        "metrics": level.metrics,
        "goal_met": level.goal_met,
        "solution": level.solution,
        "entrance": list(solution.cells[0]) if solution else None,
        "exit": list(solution.cells[-1]) if solution else None,
    }
    if solution and solution.is_bound:
        record["solution_length_at_most"] = len(solution.moves)
    if own := {name: str(ends) for name, ends in level.targets.items() if ends != usual.get(name)}:
        record["targets"] = own
    return record | {key: value for key, value in level.details.items() if key not in record}


def _rewrite(old: str, level: Level) -> list[str]:
    record = level_record(level)
    stale = _OUTDATED | record.keys()
    others = {k: v for k, v in json.loads(old).items() if k.lower() not in stale}
    return [json.dumps(record | others)]


def _read_record(problem: Problem, line: str) -> Level:
    record = parse_json(line)
    if not isinstance(record, dict):
        raise InputError('expected a JSON object with "rows"')
    record = {key.lower(): value for key, value in record.items()}
    check_format_version(record.get("format_version", 1), FORMAT_VERSION, "the level")
    if not isinstance(record.get("rows"), list):
        raise InputError('expected "rows": a list of strings')
    named = str(record.get("problem", problem.name))
    is_this_game = (built_in_name(named) or named).lower() == problem.name.lower()
    try:
        grid = Level.from_rows(problem, record["rows"]).grid
    except InputError as error:
        if not is_this_game:
            raise InputError(f"this is a level of {named!r}, not {problem.name}: {error}") from None
        raise
    # Other tools' files may use these names for other things.
    ours = "format_version" in record and is_this_game
    own = record.get("targets") if ours else None
    if isinstance(own, dict) and game_of(problem):  # each --uses adds a metric
        own = {k: v for k, v in own.items() if k in problem.metric_names or k[:5] != "uses_"}
    measured = record.get("metrics")
    is_styled = isinstance(measured, dict) and "style_distance" in measured
    if isinstance(own, dict) and (is_styled or "rooms" in record):  # --like and --rooms add metrics
        own = {k: v for k, v in own.items() if k in problem.metric_names}
    targets = problem.parse_targets(own)
    return Level(problem, grid, targets, {key: record[key] for key in _DETAILS if key in record})
