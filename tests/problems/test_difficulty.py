"""Measures of difficulty beyond length, on levels that were worked out on paper."""

import pytest

import pcgrl
from pcgrl import Level, get_problem


def metrics(game, rows):
    return Level.from_rows(get_problem(game), rows.split()).metrics


@pytest.mark.parametrize(
    ("rows", "changes"),
    [("@$--.", 1), (".$@$-.", 2), ("---- @$-- ---- --.-", 1), ("@$#.", 0)],
)
def test_crate_changes(rows, changes):
    assert metrics("sokoban", rows)["crate_changes"] == changes


def test_states_opened_in_a_corridor():
    # The start, then a push; then a step back, and the push that wins.
    assert metrics("sokoban", "@$-.")["states_opened"] == 4
    assert metrics("sokoban", "@$#.")["states_opened"] == 0
    assert metrics("dungeon", "@..E")["states_opened"] == 4


@pytest.mark.parametrize(("spikes", "tight"), [(1, 0), (3, 1)])
def test_only_the_widest_jump_is_tight(spikes, tight):
    ground = f"@k.{'^' * spikes}.....E"
    found = metrics("platformer", f"{'.' * len(ground)} " * 3 + ground)
    assert (found["jumps"], found["tight_jumps"]) == (1, tight)


@pytest.mark.parametrize(
    ("game", "metric", "values"),
    [("platformer", "tight_jumps", [0, 1, 2]), ("sokoban", "crate_changes", [2, 4, 6])],
)
def test_each_can_be_a_ramp(game, metric, values):
    ramp = {metric: (values[0], values[-1])}
    levels = pcgrl.generate(game, 3, ramp=ramp, method="search", seed=0)
    assert [level.metrics[metric] for level in levels] == values
