"""`win_chance`, against plays that are simulated by the game's own `move`."""

import functools
import random
from pathlib import Path

import pytest

import pcgrl
from pcgrl.problems.solving.transitions import LOSES, transitions

EXAMPLES = Path(__file__).parents[2] / "examples"
slow = functools.partial(pytest.param, marks=pytest.mark.slow)


def with_chance(game, one_in):
    return pcgrl.extend(game, "slippery", {"chance": {"kind": "win_chance", "one_in": one_in}})


def simulated(level, one_in, plays):
    """Returns the per cent of wins. Its player knows only `begin` and `move`."""
    game, chance = level.problem, random.Random(0)
    states, after = [game.begin(level.grid)], {}
    for state in states:
        if state.outcome == "playing" and state not in after:
            after[state] = [game.move(level.grid, state, move) for move in game.moves]
            states.extend(after[state])
    far = {state: 0 for state in states if state.outcome == "won"}
    while nearer := [s for s in after if s not in far and any(t in far for t in after[s])]:
        far |= dict.fromkeys(nearer, max(far.values()) + 1)
    wins = 0
    for _ in range(plays):
        state = states[0]
        while far.get(state):
            best = [each for each in after[state] if far.get(each) == far[state] - 1]
            state = chance.choice(best if chance.randrange(one_in) else after[state])
        wins += state.outcome == "won"
    return 100 * wins / plays


@pytest.mark.parametrize(
    ("game", "rows", "one_in"),
    [
        ("platformer", "........ ........ @k..$..E ##^##^##", 4),
        slow("sokoban", "----- -@$-- ---.- -----", 3),
        slow("dungeon", "@.o.g.. .#!#o#. ..o.o.E", 2),
        slow("zelda", "@.k .#. ..D", 2),
    ],
)
def test_it_is_what_simulated_plays_give(game, rows, one_in):
    problem = with_chance(game, one_in)
    level = pcgrl.Level.from_rows(problem, rows)
    assert level.metrics["chance"] == pytest.approx(simulated(level, one_in, 4000), abs=3)
    assert 5 < level.metrics["chance"] < 95 or game == "zelda"


@pytest.mark.parametrize("name", [slow("cliffs.toml"), slow("tomb.py"), slow("crypt.toml")])
def test_the_table_is_the_games_own_move(name):
    (level,) = pcgrl.generate(EXAMPLES / name, seed=0)
    game, chance = level.problem, random.Random(0)
    after, cells, is_won = transitions(game, level.grid)
    for _ in range(30):
        state = game.begin(level.grid)
        number, begun = 0, level.solution[: chance.randrange(len(level.solution) + 1)]
        for letter in [*begun, *chance.choices(list(game.moves), k=25)]:
            state = game.move(level.grid, state, letter)
            number = after[number, list(game.moves).index(letter)]
            assert (number == LOSES) == (state.outcome == "lost")
            if state.outcome != "lost":
                assert divmod(cells[number], level.size.width) == (state.y, state.x)
                assert is_won[number] == (state.outcome == "won")
            if state.outcome != "playing":
                break


@pytest.mark.slow
def test_a_chance_that_can_be_worked_out_by_hand():
    tiles = {"floor": {"char": "."}, "lava": {"char": "x", "deadly": True}}
    tiles |= {"wall": {"char": "#", "blocks": True}}
    tiles |= {"player": {"char": "@", "count": 1}, "exit": {"char": "E", "count": 1}}
    metrics = {"way": {"kind": "route", "through": ["player", "exit"]}}
    metrics["chance"] = {"kind": "win_chance", "one_in": 2}
    game = pcgrl.define(name="ledge", size="3x1", tiles=tiles, metrics=metrics)
    # Right is taken 5 times in 8, and left once.
    chances = [pcgrl.Level.from_rows(game, [r]).metrics["chance"] for r in ("x@E", "@xE", "x@.")]
    assert chances == [round(100 * 5 / 6), 0, 0]
    with pytest.raises(pcgrl.InputError, match="one_in"):
        pcgrl.extend("zelda", "z", {"chance": {"kind": "win_chance"}})


@pytest.mark.slow
def test_it_can_be_a_ramp():
    levels = pcgrl.generate(with_chance("platformer", 5), 3, seed=0, ramp={"chance": "40..90"})
    chances = [simulated(level, 5, 2000) for level in levels]
    assert chances == pytest.approx([40, 65, 90], abs=14)
    assert chances == sorted(chances)
