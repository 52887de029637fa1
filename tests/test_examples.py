"""The example trainers run, and learn."""

import re

import pytest

from tests.conftest import EXAMPLES, run_python


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "steps", "least"), [("ppo", 40_000, 50), ("maskable_ppo", 30_000, 60)]
)
def test_an_example_trainer_learns(name, steps, least):
    out = run_python(EXAMPLES / f"{name}.py", steps)
    assert float(re.search(r"success on fresh starts: ([\d.]+)%", out)[1]) > least
