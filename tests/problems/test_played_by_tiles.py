"""Zelda, platformer and dungeon play by their `tile_rules`, and measure by a quicker kernel."""

import pickle

import numpy as np
import pytest

from pcgrl import Level, get_problem

SHARES = {
    "zelda": [30, 9, 0, 0, 0, 1, 1, 1],
    "platformer": [30, 8, 0, 0, 1, 0, 1],
    "dungeon": [8, 6, 0, 0, 2, 1, 4, 12],
}
every_game = pytest.mark.parametrize("name", SHARES)


def random_levels(name, count):
    problem, rng, shares = get_problem(name), np.random.default_rng(4), np.array(SHARES[name])
    landmarks = [number for number, tile in enumerate(problem.tiles) if tile.unique]
    for _ in range(count):
        grid = rng.choice(len(shares), rng.integers(2, 7, 2), p=shares / shares.sum())
        grid.flat[rng.choice(grid.size, len(landmarks), replace=False)] = landmarks
        yield Level(problem, grid)


@every_game
def test_the_measured_win_is_as_long_as_the_explorers(name):
    wins = 0
    for level in random_levels(name, 200):
        win = level.problem.tile_rules.plays(level.grid).best_win
        length = 0 if win is None else len(win)
        assert level.metrics[level.problem.win_metric] == length == len(level.solution or "")
        wins += length > 0
    assert 25 < wins < 190


@every_game
def test_a_replay_is_the_explorers_moves_one_by_one(name):
    rng, endings = np.random.default_rng(5), set()
    for level in random_levels(name, 60):
        problem, grid, rules = level.problem, level.grid, level.problem.tile_rules
        moves, letters = rng.integers(4, size=40).tolist(), list(problem.moves)
        states = [problem.begin(grid)]
        assert states[0] == rules.begin(grid)
        for move in moves:
            if states[-1].outcome == "playing":
                states.append(rules.move(grid, states[-1], move)[0])
                assert states[-1] == problem.move(grid, states[-2], letters[move])
        assert problem.replay(grid, "".join(letters[move] for move in moves)) == states
        endings.add(states[-1].outcome)
    assert endings == {"playing", "won"} | ({"lost"} if name != "zelda" else set())


def test_a_replay_uses_the_move_of_a_subclass():
    class Frozen(type(get_problem("zelda"))):
        def move(self, grid, state, move):
            return state

    level = Level.from_rows(Frozen(), "@kD")
    assert [state.x for state in level.problem.replay(level.grid, "rr")] == [0, 0, 0]


def test_a_pickled_game_keeps_its_compiled_kernels():
    problem = get_problem("zelda")
    entry = problem.tile_rules.explorer.entry
    assert pickle.loads(pickle.dumps(problem)).tile_rules.explorer.entry is entry
