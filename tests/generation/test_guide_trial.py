"""`auto` tries the general guide, and keeps it only while it is ahead of search."""

from functools import partial

import pcgrl
from pcgrl.api import stream_levels
from pcgrl.generation import distributed, guide_trial
from pcgrl.models.guide import GuideModel, general_guide
from tests.conftest import EXAMPLES

TOMB = EXAMPLES / "tomb.py"


def ways(levels):
    return "".join("g" if "guided" in each.details["method"] else "s" for each in levels)


def test_it_begins_as_search_and_goes_on_with_a_guide_that_helps():
    levels = pcgrl.generate(TOMB, 30, seed=0)
    assert ways(levels) == "s" * 12 + "g" * 18
    assert levels[:12] == pcgrl.generate(TOMB, 12, seed=0, method="search")
    assert levels[:15] == pcgrl.generate(TOMB, 15, seed=0)


def test_a_guide_that_misleads_is_soon_dropped(monkeypatch):
    weights = dict(general_guide().weights)
    weights["outcome.weight"] = -weights["outcome.weight"]
    monkeypatch.setattr(guide_trial, "general_guide", lambda: GuideModel(weights))
    levels = pcgrl.generate(TOMB, 24, seed=0)
    assert 1 <= ways(levels).count("g") <= 4
    assert levels[-5:] == pcgrl.generate(TOMB, 24, seed=0, method="search")[-5:]


def test_it_is_not_tried_where_a_level_takes_few_calls():
    assert ways(pcgrl.generate(EXAMPLES / "magnets.txt", 60, seed=0)) == "s" * 60


def test_a_clusters_worker_goes_on_in_the_way_that_was_chosen(monkeypatch):
    monkeypatch.setattr(distributed, "_last_job", {})

    def remake():
        stream = stream_levels(TOMB, seed=0)
        stream.runner.block_size = 2
        return stream

    made = partial(distributed._make_block, 0, "job", pcgrl.__version__, remake, True)
    for is_guided, method in ((True, "guided"), (False, "search")):
        grids = [each["grid"].tolist() for each in made(is_guided, remake().runner.aims)]
        assert grids == [e.grid.tolist() for e in pcgrl.generate(TOMB, 2, seed=0, method=method)]
