"""A layout's drawer gives the starts of `draw`, for a goal that changes at each call."""

import numpy as np
import pytest

from pcgrl.core import Range, Size
from pcgrl.core.goals import metrics_with_targets
from pcgrl.engine.starts import briefed
from pcgrl.kernels.streams import seeded_streams
from pcgrl.problems import get_problem
from pcgrl.problems import portable as p


@pytest.mark.slow
@pytest.mark.parametrize("name", ["vault.toml", "spire.toml", "tomb.toml"])
def test_a_drawer_follows_each_goal(name):
    game, size = get_problem(f"examples/{name}"), Size(24, 14)
    drawer, starts = p.drawer_of(game.starts, game, size[::-1]), set()
    ranges = [Range(0, 0), Range(3, 4), Range(), Range(10**9), Range(None, -5)]
    asked = [{}, *({metric: each} for metric in game.metric_names for each in ranges), {}]
    for targets in asked:
        goal = p.goal_table(metrics_with_targets(game, size, targets), targets)
        grids, locks = np.zeros((2, *size[::-1]), np.uint8), np.zeros((1, *size[::-1]), bool)
        streams = np.repeat(seeded_streams(0, 0, 1), 2)
        game.starts.draw(briefed(game, tuple(targets.items()), ()), grids, locks, streams, [0])
        drawer(goal, streams[1:], grids[1], locks[0])
        assert (grids[0] == grids[1]).all(), targets
        assert streams[0] == streams[1]
        starts.add(grids[1].tobytes())
    assert len(starts) > 5
