from collections import deque

import numpy as np
import pytest

from pcgrl import InputError
from pcgrl.core.arrays import PLANE_ON
from pcgrl.engine import Engine, Task
from pcgrl.engine.features import ObservationSpec, observe
from pcgrl.engine.placement import useful_actions
from pcgrl.engine.rollout import rollout
from pcgrl.evaluation.baselines import RandomPolicy
from pcgrl.models.network_config import INPUTS
from pcgrl.problems import PROBLEMS
from pcgrl.representations import REPRESENTATIONS
from tests import plain, plain_rules


def started(problem, representation="wide", count=1, seed=0, **options):
    engine = Engine(Task.create(problem, representation, **options), count, analysis=True)
    engine.seed(seed)
    engine.reset()
    return engine


def on_level(problem, representation, rows, **options):
    lines = rows.split()
    engine = started(problem, representation, size=(len(lines[0]), len(lines)), **options)
    engine.reset(level=rows)
    return engine


def test_reward_is_the_change_in_score_plus_the_bonus():
    engine = on_level("maze", "wide", "..#.. ..#..", budget=1, targets={"path_length": "5.."})
    engine.step([[2, 0, 0]])  # two regions become one, and the path goes from 2 to 5
    terms = dict(zip(engine.term_names, engine.terms[0], strict=True))
    assert terms == {"regions": 3, "path_length": 3, "goal": 10}
    assert (engine.rewards[0], engine.terminated[0], engine.goal_met[0]) == (16, True, True)


def test_only_edits_that_alter_a_tile_spend_the_budget():
    engine = on_level("maze", "wide", "..... .....", budget=0.2, targets={"path_length": 99})
    for action, edits in [([0, 0, 0], 0), ([0, 0, 1], 1), ([0, 0, 1], 1)]:
        engine.step([action])
        assert (engine.edits[0], engine.terminated[0]) == (edits, False)
    engine.step([[0, 0, 0]])
    assert (engine.terminated[0], engine.truncated[0], engine.heatmaps[0, 0, 0]) == (True, False, 2)
    engine.step([[1, 1, 1]])
    assert not engine.grids.any()


def test_idle_episodes_are_truncated_after_edits_times_cells():
    engine = on_level("maze", "narrow", "..... .....", budget=0.2, targets={"path_length": 99})
    for _ in range(20):
        assert not engine.truncated[0]
        engine.step([0])
    assert (engine.truncated[0], engine.terminated[0]) == (True, False)


@pytest.mark.parametrize(("budget", "edits"), [(0.29, 29), (0.001, 1), (1, 100), (0.456, 45)])
def test_budget_rounds_down(budget, edits):
    assert Task.create("maze", size="10x10", budget=budget).max_edits == edits


@pytest.mark.parametrize("representation", ["narrow", "turtle", "wide"])
def test_locked_cells_never_change(representation):
    engine = started("binary", representation, 16, budget=1)
    locks = np.random.default_rng(0).random((14, 14)) < 0.5
    engine.reset(locks=locks)
    rng = np.random.default_rng(1)
    for _ in range(300):
        engine.step(
            rng.integers(engine.task.action_sizes, size=(16, len(engine.task.action_sizes)))
        )
    changed = (engine.grids != engine.starts).any(axis=0)
    assert changed[~locks].any()
    assert not changed[locks].any()


def test_targets_belong_to_one_episode_of_one_row():
    engine = started("maze", count=2)
    engine.reset(np.array([1]), targets={"path_length": "10..12"})
    assert engine.targets[:, 1].tolist() == [[49, np.inf], [10, 12]]
    engine.reset()
    assert engine.targets[:, 1, 0].tolist() == [49, 49]


def test_binary_asks_for_twenty_more_than_its_start():
    engine = started("binary", count=20)
    for row in range(20):
        start = plain_rules.maze_metrics(engine.level(row).rows)["path_length"]
        assert engine.level(row).goal["path_length"].low == start + 20


def test_published_starts_have_the_published_distributions():
    ddave = started("ddave", count=2000)
    shares = np.bincount(ddave.grids.ravel()) / ddave.grids.size
    assert shares == pytest.approx([0.5, 0.3, 0.02, 0.02, 0.04, 0.02, 0.1], abs=0.004)
    binary = started("binary", count=4000)
    solid = np.sort(binary.grids.mean(axis=(1, 2)))
    assert solid == pytest.approx(np.linspace(0, 1, 4000), abs=0.03)
    assert not ddave.locks.any()
    assert not binary.locks.any()


@pytest.mark.parametrize("representation", ["narrow", "turtle", "wide"])
@pytest.mark.parametrize("problem", ["maze", "platformer", "sidescroller"])
@pytest.mark.parametrize("masked", [True, False])
def test_the_generator_must_do_the_work(problem, representation, masked):
    class AnyAction(RandomPolicy):
        def action_weights(self, engine, rows):
            return np.ones_like(super().action_weights(engine, rows))

    engine = Engine(
        Task.create(problem, representation, budget=0.4), 20 if problem[0] == "s" else 500
    )
    engine.seed(0)
    engine.reset()
    assert engine.goal_met.mean() <= 0.10
    deque(rollout(engine, RandomPolicy() if masked else AnyAction()), maxlen=0)
    assert engine.goal_met.mean() <= 0.25


def test_platformer_landmarks_are_pinned_on_ground_in_varied_places():
    engine = started("platformer", count=500)
    for tile in (2, 3, 5):
        at = engine.grids == tile
        assert (at.sum(axis=(1, 2)) == 1).all()
        assert engine.locks[at].all()
        assert (engine.grids[:, 1:][at[:, :-1]] == 1).all()
        assert at.mean(axis=0).max() < 0.08


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("size", ["1x1", "1x9", "9x1", "2x2", "3x4", "40x23"])
def test_odd_sizes_play_to_the_end(problem, size):
    size = "9x4" if size == "40x23" and problem in ("sokoban", "dungeon") else size
    for representation in REPRESENTATIONS:
        engine = started(problem, representation, 4, size=size, starts="mixed", max_steps=30)
        for rows in rollout(engine, RandomPolicy()):
            observe(
                engine,
                rows,
                ObservationSpec(INPUTS[: 2 + engine.task.representation.has_cursor], 5, True),
            )
        for row in range(4):
            expected = plain.metrics(problem, engine.level(row).rows)
            found = dict(zip(engine.term_names, engine.values[row], strict=False))
            assert found.items() >= expected.items()


def test_near_seeds_share_no_stream():
    first, second = (started("maze", count=64, seed=seed).grids for seed in (0, 1))
    assert len({grid.tobytes() for grid in [*first, *second]}) == 128


def test_narrow_in_reading_order():
    engine = on_level(
        "maze", "narrow", "## ##", budget=1, random_tile=False, targets={"regions": 9}
    )
    visited = []
    for action in (0, 1, 2, 0, 0):
        visited.append(engine.cursors[0].tolist())
        engine.step([action])
    assert visited == [[0, 0], [1, 0], [0, 1], [1, 1], [0, 0]]
    assert engine.level(0).rows == ["#.", "##"]


@pytest.mark.parametrize(
    ("warp", "path"),
    [(False, [[0, 0], [0, 0], [1, 0], [1, 1]]), (True, [[2, 0], [2, 1], [0, 1], [0, 0]])],
)
def test_turtle_stops_or_wraps(warp, path):
    engine = on_level("maze", "turtle", "### ###", budget=1, warp=warp)
    engine.cursors[0] = 0
    for action, cell in zip((0, 2, 1, 3), path, strict=True):
        engine.step([action])
        assert engine.cursors[0].tolist() == cell
    engine.step([4])
    assert np.argwhere(engine.grids[0] == 0).tolist() == [path[-1][::-1]]


@pytest.mark.parametrize(
    "bad", [[14, 0, 0], [0, 14, 0], [0, 0, 2], [-1, 0, 0], [0.0, 0.0, 0.0], [2**40, 0, 0]]
)
def test_a_bad_action_changes_no_row(bad):
    engine = started("maze", count=2)
    with pytest.raises(InputError, match="action"):
        engine.step([[0, 0, 1 - engine.grids[0, 0, 0]], bad])
    assert (engine.grids == engine.starts).all()
    assert not engine.steps.any()


def test_useful_actions_follow_from_the_tiles():
    engine = on_level("platformer", "wide", ".. @#")
    engine.locks[0, 1, 1] = True
    useful = useful_actions(engine, engine.all_rows).reshape(4, 7)
    chars = ["".join(np.array(list(".#@E$k^"))[cell]) for cell in useful]
    assert chars == ["#$k", "#E$k^", ".#E$k^", ""]


def test_a_cursor_sees_a_window_and_the_way_to_what_lies_beyond():
    engine = on_level("maze", "turtle", ".....# ......")
    engine.cursors[0] = 0, 1
    features = observe(engine, engine.all_rows, ObservationSpec(INPUTS, 3, True))
    assert (features["map"][0, :, :, 0] // PLANE_ON).tolist() == [[0, 1, 1], [0, 1, 1], [0, 0, 0]]
    assert features["cursor"][0, 6:10].tolist() == [0, 1, 1, 0]  # the solid is right and up
    assert features["mask"][0].tolist() == [False, True, True, False, False, True]
