"""Every module and public name of a release is still there, and takes the calls that it took."""

import functools
import json
import re
from importlib import import_module

import pytest

from pcgrl.compat.members import add_old_members, current_name
from pcgrl.compat.table import MODULES
from tests.compat.released_names import spelt
from tests.conftest import ROOT, run_python
from tests.interface import still_callable

RELEASED = json.loads((ROOT / "tests/fixtures/released_names.json").read_text())  # never changed
COMMANDS = json.loads((ROOT / "tests/fixtures/interface.json").read_text())["words"]


def test_every_released_name_takes_its_old_calls():
    lost = []
    for module, names in RELEASED.items():
        for name, old in names.items():
            try:
                found = functools.reduce(getattr, name.split("."), import_module(module))
            except AttributeError:
                lost.append(f"{module}.{name} is gone")
                continue
            if f"pcgrl {name}" in COMMANDS and module.startswith("pcgrl.cli."):
                continue  # what a command takes is its flags, which `test_interface` pins
            if isinstance(found, type) and issubclass(found, tuple) and old != spelt(found):
                made = found(**dict.fromkeys(old.replace("=", "").split(), 0))
                old = " ".join(current_name(made, each) for each in old.split())
            if not still_callable(old, spelt(found)):
                lost.append(f"{module}.{name}({old}) is now ({spelt(found)})")
    assert not lost, "\n".join(lost)


def test_old_paths_give_todays_objects_and_load_nothing_more():
    program = """
import sys, pcgrl
assert "pcgrl.models" not in sys.modules and "pcgrl.viewer" not in sys.modules
import pcgrl.problems.maze, pcgrl.viewer.live.link
from pcgrl import runs, storage
from pcgrl.generation import LevelStream
from pcgrl.viewer.apps import aiming
from pcgrl.levels.tiled_map import __name__ as tiled
assert type(pcgrl.get_problem("maze")) is pcgrl.problems.maze.Maze
assert "torch" not in sys.modules
print(runs.__name__, LevelStream.__module__, tiled, pcgrl.viewer.live.link.__name__)
"""
    assert run_python("-c", program).split() == [
        "pcgrl.models.runs",
        "pcgrl.generation.stream",
        "pcgrl.levels.tiled.reading",
        "pcgrl.envs.live_view",
    ]


def test_a_name_that_never_was_is_still_an_error():
    with pytest.raises(ImportError):
        import_module("pcgrl.viewer.apps.nothing")
    with pytest.raises(AttributeError, match="nothing"):
        _ = import_module("pcgrl.generation").nothing


def test_our_own_code_and_docs_use_no_old_path():
    gone = [old for old in MODULES if not (ROOT / "pcgrl" / old.replace(".", "/")).is_dir()]
    pattern = re.compile(rf"\bpcgrl\.({'|'.join(map(re.escape, gone))})\b(?!\()")
    folders = ("pcgrl", "problems", "representations", "viewer", "docs", "examples", "notebooks")
    files = [ROOT / "README.md", *(f for each in folders for f in (ROOT / each).rglob("*.*"))]
    texts = (file for file in files if file.suffix in (".py", ".md", ".ipynb"))
    assert [(f.name, hit[0]) for f in texts if (hit := pattern.search(f.read_text("utf-8")))] == []


def test_an_override_under_either_name_is_called_and_can_reach_its_parent():
    class Base:
        colour = "red"

        def new(self):
            return "base"

    add_old_members(Base, {"old": "new", "tint": "colour"})

    class Ours(Base):
        def new(self):
            return f"ours, {super().new()}"

    class Mixin:
        tint = "blue"

    class Theirs(Mixin, Ours):
        def old(self):
            return f"theirs, {super().old()}"

    class Further(Theirs):
        def old(self):
            return f"further, {Theirs.old(self)}"

    found = Further()
    assert found.new() == found.old() == "further, theirs, ours, base"
    assert found.colour == "blue"
    found.tint = "green"
    assert (found.colour, found.tint, Ours().tint) == ("green", "green", "red")
