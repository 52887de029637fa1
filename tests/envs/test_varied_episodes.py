"""What an outside trainer is given to learn for any request: levels, locks, sizes and windows."""

import gymnasium
import numpy as np
import pytest

import pcgrl
from pcgrl.training import LevelVecEnv
from tests import plain

LEVELS = [["#..", "..."], [".#.", "..."], ["..#", "..."]]
GRIDS = np.array([[[char == "#" for char in row] for row in rows] for rows in LEVELS], np.uint8)


@pytest.mark.parametrize(
    "levels",
    [
        LEVELS,
        GRIDS,
        list(GRIDS),
        GRIDS.tolist(),
        ["\n".join(rows) for rows in LEVELS],
        [pcgrl.Level.from_rows(pcgrl.get_problem("maze"), rows) for rows in LEVELS],
    ],
)
def test_each_row_takes_a_level_of_its_own(levels):
    envs = gymnasium.make_vec("maze-wide-v0", 3, size="3x2", observe=["locks"])
    seen, _ = envs.reset(options={"level": levels, "locks": GRIDS > 0})
    np.testing.assert_equal((seen["map"], seen["locks"]), (GRIDS, GRIDS > 0))
    last = np.array([False, False, True])
    for given, wanted in ((levels[:1], 0), (levels[::-1], 0), (levels[1], 1), (levels, 2)):
        seen, _ = envs.reset(options={"level": given, "reset_mask": last})
        np.testing.assert_equal(seen["map"], GRIDS[[0, 1, wanted]])
    batch = LevelVecEnv("maze", num_envs=3, size="3x2")
    batch.set_options({"level": levels})
    np.testing.assert_equal(batch.reset()["map"], GRIDS)


def test_a_wrong_list_of_levels_is_refused_and_changes_nothing():
    envs = gymnasium.make_vec("maze-wide-v0", 3, size="3x2")
    envs.reset(options={"level": LEVELS})
    with pytest.raises(pcgrl.InputError, match="or a list of 3; got 2"):
        envs.reset(options={"level": LEVELS[:2]})
    with pytest.raises(pcgrl.InputError, match="level 2 of the list: the level is 2x1"):
        envs.reset(options={"level": [*LEVELS[1:], [".."]]})
    np.testing.assert_equal(envs.engine.grids, GRIDS)


def test_kept_cells_and_varied_locks_and_targets_reach_an_outside_trainer():
    envs = gymnasium.make_vec("maze-wide-v0", 40, keep=["#~~~~~", *["~~~~~."] * 5], observe="locks")
    seen, _ = envs.reset(seed=0)
    assert seen["locks"].sum(axis=(1, 2)).tolist() == [6] * 40
    assert envs.step(np.zeros((40, 3), int))[0]["map"][:, 0, 0].all()
    batch = LevelVecEnv(
        "maze", num_envs=100, vary_locks=0.5, vary_targets=0.5, observe=["locks", "targets"]
    )
    batch.seed(0)
    assert 30 < batch.reset()["locks"].any(axis=(1, 2)).sum() < 70
    assert len(np.unique(batch.engine.targets, axis=0)) > 20
    for options in ({"vary_locks": 2}, {"vary_sizes": "8x8", "size": "6x9"}, {"window": 3}):
        with pytest.raises(pcgrl.InputError, match=min(options, key=lambda name: name == "size")):
            gymnasium.make_vec("maze-wide-v0", 2, **options)


@pytest.mark.parametrize("name", ["wide", "turtle", "narrow"])
def test_an_episode_of_a_smaller_size_is_that_of_an_env_of_that_size(name):
    options = {"observe": ["size", "analysis", "locks"], "budget": 0.3, "max_steps": 25}
    envs = gymnasium.make_vec(f"zelda-{name}-v0", 6, vary_sizes=["4x7", "8x3", "5x5"], **options)
    (seen, info), sizes = envs.reset(seed=0), set()
    envs.action_space.seed(0)
    for _ in range(60):
        assert seen in envs.observation_space
        for row, (width, height) in enumerate(seen["size"].tolist()):
            level, size = envs.engine.level(row), pcgrl.Size(width, height)
            sizes.add(str(level.size))
            assert level.size == size
            assert level.goal == level.problem.goal(size)
            assert seen["locks"][row].sum() == 8 * 7 - size.cells
            assert info["edits"][row] <= int(0.3 * size.cells)
            assert info["edits"][row] < int(0.3 * size.cells) or envs.engine.terminated[row]
            assert name == "wide" or (seen["pos"][row] < size).all()
            for metric, value in plain.metrics("zelda", level.rows).items():
                assert info["metrics"][metric][row] == value
        seen, *_, info = envs.step(envs.action_space.sample())
    assert sizes == {"4x7", "8x3", "5x5"}
    alone = gymnasium.make("zelda-wide-v0", size=size, **options)
    level = envs.engine.level(5)
    alone.unwrapped.adjust_param(size=level.size)
    planes = envs.reset(options={"level": [level] * 6})[0]["analysis"][0]
    wanted = alone.reset(options={"level": level})[0]["analysis"]
    np.testing.assert_equal(planes[: level.size.height, : level.size.width], wanted)


def test_a_window_is_the_same_at_every_size():
    env = gymnasium.make("maze-narrow-v0", size="3x2", window=3, random_tile=False, observe="locks")
    seen, _ = env.reset(options={"level": LEVELS[1]})
    assert seen["map"].tolist() == [[1, 1, 1], [1, 0, 1], [1, 0, 0]]
    assert seen["locks"].tolist() == [[1, 1, 1], [1, 0, 0], [1, 0, 0]]
    assert env.step(2)[0]["heatmap"].tolist() == [[0, 0, 0], [1, 0, 0], [0, 0, 0]]
    team = pcgrl.parallel_env("maze", agents=3, window=5, observe=["analysis"])
    for name, own in team.reset(seed=0)[0].items():
        assert own in team.observation_space(name)
        assert own["map"][2, 2] == team.level.grid[tuple(own["pos"][::-1])]

    def policy(seen):
        assert seen["map"].shape[1:] == (3, 3)
        return np.ones(len(seen["map"]), int)

    agent = pcgrl.Agent(policy, "maze", "narrow", window=3, vary_sizes=["4x4", "5x3"], max_steps=5)
    assert pcgrl.evaluate(agent, size="9x6", episodes=2, baselines=False)["size"] == "9x6"


def test_pins_lie_on_random_cells_and_stay():
    pins = {"player": 1, "key": 1, "solid": 3}
    envs = gymnasium.make_vec("zelda-wide-v0", 200, pins=pins, observe="locks")
    seen, _ = envs.reset(seed=0)
    for number, tile in enumerate(envs.engine.task.problem.tiles):
        holds = seen["map"] == number
        assert ((holds & seen["locks"]).sum(axis=(1, 2)) == pins.get(tile.name, 0)).all()
        if tile.name in ("player", "key"):
            assert holds.sum() == 200
            assert holds.mean(axis=0).max() < 0.06
    for wrong, said in (({"player": 2}, "has one player"), ({"plyer": 1}, "did you mean")):
        with pytest.raises(pcgrl.InputError, match=said):
            pcgrl.evaluate("zelda", pins=wrong)
    with pytest.raises(pcgrl.InputError, match="no room for 78 pins"):
        gymnasium.make("zelda-wide-v0", pins={"solid": 78})
