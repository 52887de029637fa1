"""What `generate` gives a game's designer, and what it does around it."""

from itertools import islice

import numpy as np
import pytest

from pcgrl import get_problem
from pcgrl.core.design import Designer
from pcgrl.engine import Task
from pcgrl.generation.propose.sketches import kept_cells
from pcgrl.generation.stream import LevelStream
from pcgrl.models.sources import open_source
from tests import plain


class Restarting(Designer):
    """Draws starts until one is a good maze."""

    def __init__(self, problem):
        self.problem, self.searched, self.cleared = problem, [], []

    def search(self, brief):
        self.searched.append(brief)
        for _ in range(500):
            found = self.problem.measure_level(brief.grid)
            if all(wanted.holds(found[name]) for name, wanted in brief.goal.items()):
                return
            brief.grid[:] = brief.fresh()
            yield

    def clear(self, brief):
        self.cleared.append(brief.attempt)
        yield


@pytest.fixture
def game():
    maze = get_problem("maze")
    return maze.changed(designer=Restarting(maze))


def stream_of(game, policy=None, keep=None, length="6..", **options):
    task = Task.create(game, size="5x4", starts="noise", targets={"path_length": length})
    task = task.with_sketch(kept_cells(game, keep)) if keep else task
    return LevelStream(task, policy, 12, source="", **options)


def test_a_level_is_delivered_before_the_next_attempt_and_is_measured_once(game, monkeypatch):
    measured, measure = [], type(game).measure

    def counting(self, grids, rows, *arrays):
        measured.extend(rows if self is game else [])
        return measure(self, grids, rows, *arrays)

    monkeypatch.setattr(type(game), "measure", counting)
    levels = list(islice(stream_of(game), 3))
    assert [each.attempt for each in game.designer.searched] == [0, 1, 2]
    assert (len(measured), game.designer.cleared) == (3, [])
    for level in levels:
        assert level.metrics["path_length"] == plain.metrics("maze", level.rows)["path_length"] >= 6


def test_fresh_starts_keep_what_is_kept_and_follow_the_seed(game):
    keep = ["#~~~~", "~~.~~", "~~~~~", "~~~~#"]
    levels = list(stream_of(game, keep=keep))
    assert levels == list(stream_of(game, keep=keep)) != list(stream_of(game, keep=keep, seed=1))
    assert {each.rows[0][0] + each.rows[1][2] + each.rows[3][4] for each in levels} == {"#.#"}
    assert np.argwhere(game.designer.searched[0].locks).tolist() == [[0, 0], [1, 2], [3, 4]]


def test_the_designer_takes_what_the_policy_missed_and_clears_the_rest(game):
    levels = list(stream_of(game, open_source("maze").policy, length="8.."))
    by_policy = [each for each in levels if "designer" not in each.details["method"]]
    assert len(by_policy) == 12
    assert {each.details["attempt"] for each in by_policy} <= set(game.designer.cleared)
    stream = stream_of(game, open_source("maze").policy, length="8..")
    batch = stream.runner.begin(0, 40)
    steps = stream.runner.edit(batch)
    next(each for each in steps if each == "designer")
    missed, game.designer.searched[:-1] = batch.missing.tolist(), []
    list(steps)
    assert [each.attempt for each in game.designer.searched] == missed
