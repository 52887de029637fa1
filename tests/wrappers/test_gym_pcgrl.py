"""What a gym-pcgrl user's script relies on, and the 3x3 representations."""

from itertools import product

import gymnasium
import numpy as np
import pytest

from pcgrl import InputError, wrappers
from pcgrl.core import Range
from pcgrl.engine import Engine, Task
from pcgrl.engine.placement import useful_actions

# problem -> width, height, tiles, border tile
GAMES = {
    "binary": (14, 14, 2, 1), "ddave": (11, 7, 7, 1), "mdungeon": (7, 11, 8, 1),
    "sokoban": (5, 5, 5, 1), "zelda": (11, 7, 8, 1), "smb": (114, 14, 7, 0),
}  # fmt: skip
CURSORS = ["narrow", "narrowcast", "narrowmulti", "turtle", "turtlecast"]


@pytest.mark.parametrize(("problem", "representation"), list(product(GAMES, [*CURSORS, "wide"])))
def test_the_36_ids_and_their_spaces(problem, representation):
    env = gymnasium.make(f"{problem}-{representation}-v0")
    width, height, tiles, border = GAMES[problem]
    expected = {
        "narrow": [tiles + 1], "narrowcast": [3, tiles], "narrowmulti": [tiles + 1] * 9,
        "turtle": [4 + tiles], "turtlecast": [6, tiles], "wide": [width, height, tiles],
    }  # fmt: skip
    space = env.action_space
    assert (space.nvec.tolist() if space.shape else [space.n]) == expected[representation]
    assert (env.get_num_tiles(), env.get_border_tile()) == (tiles, border)
    assert env.observation_space["map"].high.max() == tiles - 1
    observation = env.reset()[0]
    assert set(observation) == {"map", "heatmap", *["pos"] * (representation != "wide")}
    assert observation["map"].shape == observation["heatmap"].shape == (height, width)


def edited(representation, *actions, budget=1.0, **options):
    """On an empty 4x3 maze, with the cursor at 0,0."""
    engine = Engine(Task.create("maze", representation, size="4x3", budget=budget, **options))
    engine.reset(level=["...."] * 3, targets={"path_length": 99})
    engine.cursors[:] = 0
    for action in actions:
        engine.step(action)
    return " ".join(engine.level(0).rows), int(engine.edits[0])


def test_the_3x3_actions():
    assert edited("narrowcast", [0, 1], [1, 1], random_tile=False) == (".#.. .... ....", 1)
    assert edited("narrowcast", [2, 1], random_tile=False) == ("##.. ##.. ....", 4)
    assert edited("turtlecast", [1, 1], [3, 0], [5, 1], [4, 0]) == ("###. #.#. ###.", 10)
    assert edited("turtlecast", [0, 1], [4, 1], warp=True) == ("...# .... ....", 1)
    multi = [2, 2, 2, 2, 0, 2, 2, 1, 2]
    assert edited("narrowmulti", multi, random_tile=False) == (".#.. .#.. ....", 2)


def test_a_cast_stops_at_the_budget():
    assert edited("narrowcast", [2, 1], budget=0.25) == ("##.. #... ....", 3)


@pytest.mark.parametrize("representation", ["narrowcast", "narrowmulti", "turtlecast"])
def test_every_flat_action_that_the_mask_allows_does_something(representation):
    task = Task.create("zelda", representation, budget=1)
    choices = len(task.first_logits) // task.representation.draws
    engine = Engine(task, choices)
    engine.reset(level=["#" * 11] + ["....." + "#" * 6] * 6)
    engine.cursors[:] = 4, 1
    allowed = useful_actions(engine, engine.all_rows)[0, :choices]
    flat = np.zeros((choices, task.representation.draws), np.int64)
    flat[:, 0] = np.arange(choices)
    engine.step(task.unflatten(flat))
    idle = 4 if representation == "turtlecast" else 1
    assert allowed[:idle].all()
    assert (allowed[idle:] == (engine.edits[idle:] > 0)).all()


@pytest.mark.parametrize("adjusts", [False, True])
def test_options_as_keywords_and_through_adjust_param(adjusts):
    options = {
        "width": 9, "height": 6, "change_percentage": 0.5, "random_tile": False,
        "probs": {"solid": 0, "bat": 1e6}, "target_path": 7, "max_enemies": 1,
    }  # fmt: skip
    env = gymnasium.make("zelda-narrow-v0", **{} if adjusts else options)
    for name in options if adjusts else ():
        env.adjust_param(**{name: options[name]})
    observation = env.reset(seed=0)[0]
    assert observation in env.observation_space
    assert (observation["map"].tolist(), observation["pos"].tolist()) == ([[5] * 9] * 6, [0, 0])
    assert (env.level.goal["path_length"], env.level.goal["enemies"]) == (Range(7), Range(1, 1))
    assert [env.step(1)[2] for _ in range(27)] == [False] * 26 + [True]


@pytest.mark.parametrize(
    ("problem", "option", "value", "metric", "wanted"),
    [
        ("ddave", "target_solution", 9, "solution_length", "9.."),
        ("ddave", "target_jumps", 4, "jumps", "5.."),
        ("zelda", "target_enemy_dist", 2, "nearest_enemy", "2.."),
        ("sokoban", "min_solution", 7, "solution_length", "7.."),
        ("sokoban", "max_crates", 5, "crates", "1..5"),
        ("mdungeon", "target_col_enemies", 0.29, "killed_percent", "30.."),
        ("smb", "min_jumps", 20, "jumps", "20.."),
        ("smb", "min_enemies", 3, "enemies", "3..30"),
    ],
)
def test_each_games_targets(problem, option, value, metric, wanted):
    env = gymnasium.make(f"{problem}-wide-v0", **{option: value})
    env.reset()
    assert str(env.level.goal[metric]) == wanted


def test_binarys_target_path_counts_from_the_start():
    env = gymnasium.make("binary-wide-v0", target_path=48)
    start = env.reset(seed=0)[1]["metrics"]["path_length"]
    assert env.level.goal["path_length"] == Range(start + 48)


def test_rewards_and_ranges_that_only_shape_the_reward():
    env = gymnasium.make("ddave-wide-v0", width=4, height=1, change_percentage=1, max_diamonds=0)
    env.reset(options={"level": ["...."]})
    env.adjust_param(rewards={"player": 7})
    env.adjust_param(rewards={"diamonds": 2})
    assert [env.step([x, 0, tile])[1] for x, tile in ((0, 2), (1, 4))] == [7, -2]
    assert "diamonds" not in env.level.goal
    assert gymnasium.make("ddave-wide-v0").engine.weights[0] == 3  # the game itself is untouched


def test_random_start_and_random_probs():
    env = gymnasium.make("binary-wide-v0", random_start=False)
    first = env.reset(seed=0)[0]["map"]
    env.step([0, 0, 1 - first[0, 0]])
    assert (env.reset()[0]["map"] == first).all()
    env.adjust_param(random_start=True, random_probs=False)
    assert all(0.35 < env.reset()[0]["map"].mean() < 0.65 for _ in range(20))
    batch = gymnasium.make_vec("binary-wide-v0", 50, probs={"empty": 0.9, "solid": 0.1})
    assert batch.reset(seed=0)[0]["map"].mean() == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target_pth": 3}, "did you mean 'target_path'"),
        ({"max_crates": 3}, "unknown option"),
        ({"probs": {"soild": 1}}, "did you mean 'solid'"),
        ({"probs": {"solid": -1}}, "must be a number"),
        ({"rewards": {"path-lenght": 1}}, "did you mean 'path_length'"),
        ({"change_percentage": 40}, "from 0 to 1"),
        ({"width": 70_000}, "limit is 65,536"),
        ({"width": 7, "size": "7x7"}, "not both"),
    ],
)
def test_a_bad_option_changes_nothing(options, message):
    env = gymnasium.make("zelda-wide-v0")
    task = env.engine.task
    with pytest.raises(InputError, match=message):
        env.adjust_param(**options)
    assert env.engine.task is task


@pytest.mark.parametrize(("problem", "side", "channels"), [("zelda", 22, 8), ("binary", 5, 1)])
def test_the_cropped_image(problem, side, channels):
    env = wrappers.CroppedImagePCGRLWrapper(f"{problem}-narrow-v0", side, change_percentage=1)
    assert env.observation_space.shape == (side, side, channels)
    env.reset(seed=0)
    for _ in range(30):
        image = env.step(np.int64(0))[0]
        (x, y), grid = env.unwrapped.engine.cursors[0], env.unwrapped.level.grid
        expected = np.pad(grid, side // 2, constant_values=1)[y : y + side, x : x + side]
        assert image in env.observation_space
        assert (image == (np.eye(8)[expected] if channels > 1 else expected[..., None])).all()


def test_the_flat_wide_action():
    env = wrappers.ActionMapImagePCGRLWrapper("sokoban-wide-v0", change_percentage=1)
    env.adjust_param(width=6)
    assert (env.action_space.n, env.observation_space.shape) == (150, (5, 6, 5))
    env.reset(seed=0)
    image = env.step(np.ravel_multi_index((3, 5, 4), (5, 6, 5)))[0]
    assert image[3, 5].tolist() == [0, 0, 0, 0, 1]
    with pytest.raises(InputError, match="out of range"):
        env.step(150)
    with pytest.raises(InputError, match="cursor"):
        wrappers.CroppedImagePCGRLWrapper("sokoban-wide-v0", 5)


def test_the_old_seed_and_render_calls():
    one, other = gymnasium.make("zelda-turtle-v0"), gymnasium.make("zelda-turtle-v0")
    one.seed(4)
    assert (one.reset()[0]["map"] == other.reset(seed=4)[0]["map"]).all()
    assert one.render("rgb_array").shape == (7 * 16, 11 * 16, 3)
