"""An export holds the user's rooms, and joins them for a goal that changes at each call."""

from itertools import takewhile

import numpy as np
import pytest

from pcgrl.api import stream_levels
from pcgrl.core import InputError, Level
from pcgrl.exporting import loop
from pcgrl.exporting.choosing import generator_for
from pcgrl.levels.jsonl import level_record
from pcgrl.problems.assembly.room import Placement
from tests.conftest import EXAMPLES
from tests.exporting import driving
from tests.plain_rooms import assert_whole, reach, rooms_in_text, shape_of

pytestmark = pytest.mark.slow

DUNGEON = (EXAMPLES / "rooms/dungeon.txt").read_text()


def generator_of(game, rooms, **options):
    return generator_for(stream_levels(EXAMPLES / game, rooms=rooms, **options).task)


def made(generator, seed, targets=None):
    """Returns the record of a level, once `Level` has found it good and as it was measured."""
    found = driving.make(generator, seed, targets)
    assert isinstance(found, Level), found
    rows = takewhile(lambda row: row[0] >= 0, generator.desk.rooms.tolist())
    places = [Placement(*place, how >= 4, how % 4).as_record() for *place, how in rows]
    level = Level(found.problem, found.grid, found.targets, {"rooms": places})
    assert level.goal_met, level.faults
    assert [*level.metrics.values()] == generator.desk.level_values.tolist()
    return level_record(level)


@pytest.fixture(scope="module")
def vault():
    return generator_of("vault.toml", DUNGEON, size="48x36", mirror=True, turn=True)


def test_rooms_stand_whole_and_a_seed_keeps_its_level(vault):
    records = [made(vault, seed) for seed in range(4)]
    assert all(assert_whole(each, rooms_in_text(DUNGEON), "@>rRbBx!$") > 0.7 for each in records)
    assert len({tuple(each["rows"]) for each in records}) == 4
    driving.make(vault, 9, {"rooms": 12}, most_steps=3)
    assert made(vault, 0) == records[0]


def test_targets_change_at_each_call(vault):
    shape = {"rooms": 12, "main_path": 6, "branches": 3, "loops": 1}
    record = made(vault, 0, shape | {"route": "1..", "hidden": "0..", "embers": 9})
    assert shape_of(record, rooms_in_text(DUNGEON), "@", ">") == shape
    assert "".join(record["rows"]).count("x") == 9
    for first, key in (("red", "r"), ("blue", "b")):
        rows = made(vault, 0, {f"{first}_door_order": 1, "lock_depth": 2})["rows"]
        assert reach(rows, "@", "#RB") & {*"rb>"} == {key}


@pytest.mark.parametrize("ends", ["0", "-5", "1000000000", "..-1"])
def test_a_senseless_target_ends_the_work(vault, ends):
    for name in vault.problem.metric_names:
        found = driving.make(vault, 0, {name: ends}, most_steps=12)
        assert isinstance(found, Level) or found in (loop.GAVE_UP, loop.IMPOSSIBLE)
    assert driving.make(vault, 0, {"main_path": ends}) == loop.IMPOSSIBLE


def test_a_players_level_is_judged_by_the_games_own_rules(vault):
    made(vault, 1)
    driving.assert_judges_as_python(vault, np.array(vault.desk.level))


def test_the_games_designer_moves_what_rooms_allow():
    bare = DUNGEON.replace(">", ".").replace("x", ".")
    generator = generator_of("tomb.toml", bare, size="30x22", targets={"bat": 2, "route": "20.."})
    for seed in range(2):
        assert_whole(made(generator, seed), rooms_in_text(bare), "@EBpGT>b")


def test_set_pieces_are_refused():
    with pytest.raises(InputError, match="set pieces"):
        generator_of("spire.toml", EXAMPLES / "rooms/pieces.txt")
