"""A format that is added to `FORMATS` works in every command."""

from pathlib import Path

import pytest

from pcgrl import Level, get_problem, read_levels, write_levels
from pcgrl.levels import FORMATS, Entry, Format

LEVELS = [Level.from_rows(get_problem("maze"), rows) for rows in ("..# #..", "... .#.")]


class Slashes(Format):
    suffixes = (".sl", ".txt")

    @classmethod
    def recognises(cls, problem, source):
        return source.suffix in cls.suffixes and "/" in source.head[0][1]

    @classmethod
    def read(cls, problem, source):
        return (Entry(at, Level.from_rows(problem, line.split("/"))) for at, line in source.lines())

    def add(self, level):
        self.file.write("/".join(level.rows).encode() + b"\n")


@pytest.mark.parametrize(("out", "name"), [("a.sl", None), ("a.txt", "slash"), ("all", "slash")])
def test_a_new_format_is_written_and_read(cli, monkeypatch, out, name):
    monkeypatch.setitem(FORMATS, "slash", Slashes)
    write_levels(LEVELS, out, name)
    first = Path("all/level-0001.sl" if out == "all" else out)
    assert first.read_text().startswith("..#/#..\n")
    assert read_levels("maze", out) == LEVELS
    assert cli("check", "maze", out).out.count("playable") >= 2
    write_levels(LEVELS, "plain.txt")
    assert Path("plain.txt").read_text().startswith("..#\n#..\n")
