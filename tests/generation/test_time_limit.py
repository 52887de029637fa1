"""A time limit or Ctrl-C loses no level that is good by then. The clock here is a counter."""

import itertools
from types import SimpleNamespace

import numba
import pytest

import pcgrl
from pcgrl.api import stream_levels
from pcgrl.generation import attempts
from pcgrl.generation.improve import trials
from pcgrl.generation.improve.annealing import Search
from pcgrl.kernels import compiler
from pcgrl.models.sources import open_source
from pcgrl.system import time_limit
from pcgrl.viewer.screens.assistant import Assistant
from tests import plain

SLOW = {"size": "21x15", "method": "search", "seed": 0}


@pytest.fixture
def at_try(monkeypatch):
    """Calls a function at the given step of search. Returns the attempts that were good then."""

    def arrange(step, act):
        good, turns, go = [], itertools.count(1), Search.go

        def watched(search, most_work=0):
            work, engine = go(search, 0), search._engine  # one turn at a time
            anneals = work and not search.trials.notes[trials.TIDIES]
            if anneals and engine.count > 1 and next(turns) == step:
                good.extend(engine.goal_met.nonzero()[0].tolist())
                act()
            return work

        monkeypatch.setattr(Search, "go", watched)
        return good

    return arrange


@pytest.fixture
def clock(monkeypatch):
    now = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(time_limit, "time", SimpleNamespace(monotonic=lambda: now.seconds))
    return now


@pytest.mark.parametrize("by", ["time", "interrupt"])
def test_a_slow_block_gives_all_its_good_levels_and_they_begin_the_whole_list(at_try, clock, by):
    whole = pcgrl.generate("maze", 90, **SLOW)
    stream = stream_levels("maze", 90, time=10, **SLOW)
    good = at_try(
        250, stream.interrupt if by == "interrupt" else lambda: vars(clock).update(seconds=10)
    )
    levels = list(stream)
    assert 5 < len(good) < 90
    assert sorted(level.details["attempt"] for level in levels) == good
    assert levels == whole[: len(good)]
    assert ("interrupted" if by == "interrupt" else "time limit") in stream.shortfall


def test_compiling_does_not_count(clock, monkeypatch, tmp_path):
    monkeypatch.setattr(compiler, "time", time_limit.time)
    monkeypatch.setattr(compiler, "_seconds_compiling", 0.0)
    compiler.on_first_compile(lambda: vars(clock).update(seconds=60))
    limit = time_limit.TimeLimit(10)
    limit.start()
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert compiler.kernel(lambda: 3)() == 3
    assert clock.seconds == 60
    clock.seconds = 69
    assert not limit.has_passed()
    clock.seconds = 70
    assert limit.has_passed()


def test_levels_are_the_same_however_often_they_are_delivered(monkeypatch):
    whole = pcgrl.generate("maze", 20, **SLOW)
    monkeypatch.setattr(attempts, "_DELIVERY_SECONDS", 0)
    assert pcgrl.generate("maze", 20, **SLOW) == whole


def test_a_quick_block_is_finished(at_try, clock):
    whole = pcgrl.generate("maze", 256, method="search", seed=0)
    stream = stream_levels("maze", 999, method="search", seed=0)
    at_try(5, stream.interrupt)
    assert list(stream) == whole


@pytest.mark.parametrize("late", [3, 99])
def test_a_quick_block_that_cannot_be_finished_still_gives_its_good_levels(at_try, clock, late):
    stream = stream_levels("maze", 999, method="search", seed=0, time=10)
    good = at_try(150, lambda: vars(clock).update(seconds=10 + late))
    levels = list(stream)
    assert 5 < len(good) < 256
    assert [level.details["attempt"] for level in levels] == good
    assert all(plain.meets_default_goal("maze", level.rows) for level in levels)


def test_the_editors_suggestions_are_what_it_has_at_its_limit(at_try, clock):
    source = open_source("maze", shipped=False)
    (start,) = pcgrl.generate("maze", method="search", seed=1)
    good = at_try(200, lambda: vars(clock).update(seconds=60))
    found = Assistant(source, start, start.locks, 6).result.result()
    assert 0 < len(good) < 256
    assert len(found) == 6
    assert all(plain.meets_default_goal("maze", level.rows) for level in found)
