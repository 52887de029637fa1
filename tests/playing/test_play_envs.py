"""Play envs, against the game's own `move` and the viewer's picture."""

import copy
import functools
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import pcgrl
from pcgrl import InputError
from pcgrl.playing import known_moves

EXAMPLES = Path(__file__).parents[2] / "examples"
slow = functools.partial(pytest.param, marks=pytest.mark.slow)
ZELDA = ["@.k.", ".#.b", "...D"]
LEFT, RIGHT, UP, DOWN = map(list(pcgrl.get_problem("zelda").moves).index, "lrud")
GAMES = [
    ("maze", "...# .#.. .#.#"),
    ("zelda", " ".join(ZELDA)),
    slow("sokoban", "----- -@$-- --$.- --.--"),
    slow("platformer", "........ ...$.... @k..$..E ##^##^##"),
    slow("dungeon", "@.o.g.. .#!#o#. ..o.o.E"),
    slow(EXAMPLES / "cliffs.toml", None),
    slow(EXAMPLES / "tomb.toml", None),
    slow(EXAMPLES / "tomb.py", None),
    slow(EXAMPLES / "ice.py", None),
    slow(EXAMPLES / "magnets.txt", None),
]


def expected_map(level, states, names):
    game, (x, y) = level.problem, states[-1][:2]
    if hasattr(game, "puzzlescript"):
        cells = game._position(level.grid, states[-1]).cells
    else:
        parts = [[game.tiles[part].name for part in t.stacks] or [t.name] for t in game.tiles]
        cells = [[set(parts[t]) for t in row] for row in game.during_play(level.grid, states)]
        cells[y][x].add(game.player or "player")
        if "goal" in names:
            x, y = level.verdict.solution.cells[-1]
            cells[y][x].add("goal")
    return [[[name in cell for name in names] for cell in row] for row in cells]


@pytest.mark.parametrize(("name", "rows"), GAMES)
def test_a_batch_plays_as_the_game_does(name, rows, monkeypatch):
    monkeypatch.setattr(known_moves, "_MOST_POSITIONS", 20)  # so that it often begins a new table
    game, random = pcgrl.get_problem(name), np.random.default_rng(0)
    level = pcgrl.Level.from_rows(game, rows) if rows else pcgrl.generate(game, seed=0)[0]
    letters, solution = list(game.moves), game.read_moves(level.solution)
    envs = gymnasium.make_vec(
        "maze-play-v0", 4, problem=game, levels=[level], max_steps=len(solution) + 20
    )
    seen, _ = envs.reset(seed=0)
    plays, has_ended, wins = [[game.begin(level.grid)] for _ in range(4)], np.zeros(4, bool), 0
    for _ in range(2 * len(solution) + 45):
        actions = random.integers(len(letters), size=4)
        for row in (0, 1):  # the first wins, and the second strays half way
            if len(plays[row]) <= len(solution) // (row + 1):
                actions[row] = letters.index(solution[len(plays[row]) - 1])
        seen, rewards, terminated, truncated, info = envs.step(actions)
        for row, states in enumerate(plays):
            if has_ended[row]:
                del states[1:]
            else:
                states.append(game.move(level.grid, states[-1], letters[actions[row]]))
            outcome = states[-1].outcome
            assert (rewards[row] > 0) == info["is_success"][row] == (outcome == "won")
            assert terminated[row] == (outcome != "playing")
            assert truncated[row] == (outcome == "playing" and len(states) > len(solution) + 20)
            if outcome != "lost":
                assert seen["pos"][row].tolist() == list(states[-1][:2])
                assert seen["map"][row].tolist() == expected_map(level, states, envs.planes)
        has_ended, wins = terminated | truncated, wins + info["is_success"][0]
    assert wins >= 2


def test_a_window_is_the_level_round_the_player_and_levels_may_differ_in_size():
    whole = gymnasium.make("zelda-play-v0", levels=[ZELDA], size="5x4", observe=["state"])
    window = gymnasium.make("zelda-play-v0", levels=[["@kD"]], window=5)
    whole.reset()
    window.reset(options={"level": ZELDA})
    for action in (RIGHT, RIGHT, DOWN, RIGHT):
        seen, near = whole.step(action)[0], window.step(action)[0]
        padded = np.pad(seen["map"][:3, :4], ((2, 2), (2, 2), (0, 0)))
        padded[..., -1] = ~padded.any(axis=2)
        x, y = seen["pos"]
        assert np.array_equal(near["map"], padded[y : y + 5, x : x + 5])
        assert seen["map"][..., -1].sum() == 20 - 12
    assert seen["state"].any()
    assert whole.step(DOWN)[1:3] == (1 - 0.9 * 5 / 500, True)


@pytest.mark.parametrize("options", [{"levels": [ZELDA, ["@kD"]]}, slow({"window": 7})])
def test_it_passes_gymnasiums_checks(options):
    check_env(gymnasium.make("zelda-play-v0", render_mode="rgb_array", **options).unwrapped)


def test_fresh_levels_are_good_new_and_follow_the_seed():
    envs = gymnasium.make_vec("maze-play-v0", 3, levels="maze", size="7x7", method="search")
    drawn = [(envs.reset(seed=seed), envs.levels)[1] for seed in (1, None, 1)]
    assert drawn[0] == drawn[2]
    assert len({*drawn[0], *drawn[1]}) == 6
    assert all(level.goal_met for level in drawn[1])


def test_each_row_takes_its_own_level_and_a_mask_leaves_the_others(tmp_path):
    (tmp_path / "a.txt").write_text("@kD.\n")
    options = {"levels": tmp_path / "a.txt", "autoreset_mode": "same_step", "render_mode": "ansi"}
    envs = gymnasium.make_vec("zelda-play-v0", 2, **options)
    _, info = envs.reset(options={"level": [["k@D"], None]})
    assert info["level_index"].tolist() == [-1, 0]
    envs.step([LEFT, RIGHT])
    envs.reset(options={"level": [[".@kD"]], "reset_mask": np.array([True, False])})
    assert copy.deepcopy(envs).render() == (".@kD\n", ".@D.\n")
    seen, rewards, *_, info = envs.step([RIGHT, RIGHT])
    assert (rewards > 0).tolist() == info["final_info"]["is_success"].tolist() == [False, True]
    assert (info["final_obs"][1]["pos"][0], seen["pos"][1, 0]) == (2, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"levels": []}, "at least one"),
        (
            {"levels": [ZELDA, [".kD"]]},
            "level 1 of `levels` cannot be played: it needs exactly one",
        ),
        ({"levels": [ZELDA], "size": "3x3"}, "is 4x3"),
        ({"levels": [ZELDA], "targets": {"enemies": 3}}, "is for a source"),
        ({"window": 4}, "must be odd"),
        ({"windw": 5}, "did you mean"),
    ],
)
def test_a_wrong_option_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make("zelda-play-v0", **options)


def test_a_level_of_another_game_gets_a_warning():
    level = pcgrl.Level.from_rows(pcgrl.get_problem(EXAMPLES / "temple.toml"), ["@kD"])
    with pytest.warns(UserWarning, match="a temple level is played by the rules of zelda"):
        gymnasium.make("zelda-play-v0", levels=[level])


@pytest.mark.parametrize("action", [-1, 4, 2**63, 0.5, [0, 1]])
def test_a_wrong_action_is_refused(action):
    env = gymnasium.make("zelda-play-v0", levels=[ZELDA])
    env.reset()
    with pytest.raises(InputError, match="action"):
        env.step(action)


@pytest.mark.slow
def test_stable_baselines_learns_to_win():
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_checker import check_env
    from stable_baselines3.common.env_util import make_vec_env

    make = functools.partial(gymnasium.make, "zelda-play-v0", levels=[ZELDA], max_steps=20)
    check_env(env := make(), warn=False)
    options = {"n_steps": 64, "batch_size": 256, "n_epochs": 4, "learning_rate": 3e-3}
    model = PPO("MultiInputPolicy", make_vec_env(make, 8), seed=0, **options).learn(8000)
    seen, _ = env.reset()
    for _ in range(5):
        seen, *_, info = env.step(model.predict(seen, deterministic=True)[0])
    assert info["is_success"]
