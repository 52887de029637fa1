"""A level's `method` names the stages that made it, and no others."""

from pathlib import Path

import numpy as np
import pytest

import pcgrl
from pcgrl import Level, get_problem
from pcgrl.api import stream_levels
from pcgrl.engine import Engine, Task
from pcgrl.generation.improver import Batch, Improver
from tests.conftest import EXAMPLES


def start_of(stream, level):
    return stream.runner.begin(level.details["attempt"]).engine.grids[0]


class Scripted(Improver):
    def __init__(self, name, rows):
        self.name, self.rows = name, rows

    def improve(self, batch):
        batch.engine.grids[:, 0] = self.rows
        yield 1


def by_attempt(game, count, **options):
    levels = pcgrl.generate(game, count, seed=0, **options)
    return {level.details["attempt"]: level for level in levels}


@pytest.mark.parametrize("method", ["policy", "search"])
def test_a_start_that_was_never_edited_is_recorded_as_such(method):
    easy = {"size": "4x4", "targets": {"path_length": "4.."}}
    stream = stream_levels("maze", 40, seed=0, method=method, **easy)
    levels = list(stream)
    unedited = [np.array_equal(level.grid, start_of(stream, level)) for level in levels]
    assert 0 < sum(unedited) < len(levels)
    assert [level.details["method"] == "start" for level in levels] == unedited
    assert stream.methods["start"] == sum(unedited)


def test_fairness_is_named_where_it_changed_the_level():
    plain = by_attempt("platformer", 40, method="policy", fair=False)
    fair = by_attempt("platformer", 15, method="policy")
    assert {level == plain[attempt] for attempt, level in fair.items()} == {True, False}
    for attempt, level in fair.items():
        added = "+fairness" * (level != plain[attempt])
        assert level.details["method"] == plain[attempt].details["method"] + added


def test_spacing_is_named_where_it_changed_the_level():
    plain = by_attempt("maze", 60, method="search")
    apart = by_attempt("maze", 12, method="search", apart=0.42)
    assert {level == plain[attempt] for attempt, level in apart.items()} == {True, False}
    for attempt, level in apart.items():
        added = "+spacing" * (level != plain[attempt])
        assert level.details["method"] == plain[attempt].details["method"] + added


def test_a_designer_is_named():
    stream = stream_levels(EXAMPLES / "magnets.txt", 8, seed=0, size="7x6")
    made = {np.array_equal(e.grid, start_of(stream, e)): e.details["method"] for e in stream}
    assert made == {True: "start", False: "designer"}


def test_a_stage_whose_edits_were_all_undone_is_left_out():
    engine = Engine(Task.create("maze", size="3x1"), 4)
    engine.reset(level=Level.from_rows(get_problem("maze"), ["..."]))
    batch = Batch(engine)
    plan = [
        Scripted("policy", [[1, 0, 0], [1, 0, 0], [1, 0, 0], [0, 0, 0]]),
        Scripted("search", [[1, 0, 0], [0, 0, 0], [0, 0, 1], [0, 1, 0]]),
        Scripted("builder", [[1, 0, 0], [0, 0, 0], [0, 0, 1], [1, 1, 0]]),
    ]
    assert list(batch.run(plan)) == ["start", "policy", "search", "builder"]
    assert batch.methods(engine.all_rows) == ["policy", "start", "search", "search+builder"]


def test_the_command_counts_what_the_records_say(cli):
    result = cli(
        "generate", "maze", "-n30", "--size=4x4", "--target=path_length=4..", "--out=a.jsonl"
    )
    starts = Path("a.jsonl").read_text().count('"method": "start"')
    assert f"start (no edit) {starts}" in result.err
