"""The example trainers run, and learn."""

import re
import runpy

import pytest

from pcgrl import Level
from tests.conftest import EXAMPLES, run_python


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "steps", "least"), [("ppo", 40_000, 50), ("maskable_ppo", 30_000, 60)]
)
def test_an_example_trainer_learns(name, steps, least):
    out = run_python(EXAMPLES / f"{name}.py", steps)
    assert float(re.search(r"success on fresh starts: ([\d.]+)%", out)[1]) > least


@pytest.mark.slow
def test_the_curriculum_example_tests_each_method_on_mazes_that_can_be_won():
    mazes = runpy.run_path(EXAMPLES / "curriculum.py")
    assert all(Level.from_rows(mazes["GAME"], rows).solution for rows in mazes["HELD_OUT"].values())
    out = run_python(EXAMPLES / "curriculum.py", 36_000, 0)
    assert re.findall(r"(?m)^(\w+) +0(?: +\d+%){7}$", out) == ["random", "plr", "accel"]
