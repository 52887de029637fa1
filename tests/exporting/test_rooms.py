"""An export holds the user's rooms, and joins them for a goal that changes at each call."""

from itertools import takewhile

import numpy as np
import pytest

import pcgrl
from pcgrl.api import stream_levels
from pcgrl.core import Level
from pcgrl.exporting import loop
from pcgrl.exporting.choosing import generator_for
from pcgrl.levels.jsonl import level_record
from pcgrl.problems.assembly.room import Placement
from tests.conftest import EXAMPLES
from tests.exporting import driving
from tests.exporting.hosts import under_node
from tests.plain_rooms import assert_whole, reach, rooms_in_text, shape_of

pytestmark = pytest.mark.slow

DUNGEON = (EXAMPLES / "rooms/dungeon.txt").read_text()
PIECES = (EXAMPLES / "rooms/pieces.txt").read_text()


def generator_of(game, rooms, **options):
    return generator_for(stream_levels(EXAMPLES / game, rooms=rooms, **options).task)


def places_of(generator):
    return list(takewhile(lambda row: row[0] >= 0, generator.desk.rooms.tolist()))


def records_of(places):
    return [Placement(*place, how >= 4, how % 4).as_record() for *place, how in places]


def made(generator, seed, targets=None):
    """Returns the record of a level, once `Level` has found it good and as it was measured."""
    found = driving.make(generator, seed, targets)
    assert isinstance(found, Level), found
    places = records_of(places_of(generator))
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


def assert_has_pieces(level, places):
    """They stand whole, the win goes through each, and the goal is met."""
    rooms, record = rooms_in_text(PIECES), {"rows": level.rows, "rooms": records_of(places)}
    assert level.goal_met, level.faults
    assert 0 < assert_whole(record, rooms, "") < 0.3
    for _, left, top, _ in places:
        assert any(0 < x - left < 8 and 0 <= y - top < 5 for x, y in level.verdict.solution.cells)


def test_set_pieces_lie_on_the_route_within_their_limits():
    text = PIECES.replace("arch: piece", "arch: piece limit=1..2")
    generator = generator_of("spire.toml", text, mirror=True)
    driving.assert_makes_good_levels(generator, 2)
    for seed, targets in enumerate([None, None, {"coin": 7}]):
        assert_has_pieces(driving.make(generator, seed, targets), places := places_of(generator))
        assert sorted(room for room, *_ in places) in ([0], [0, 0], [0, 1], [0, 0, 1])


def test_set_pieces_are_laid_under_node(tmp_path):
    wasm = pcgrl.export(EXAMPLES / "spire.toml", tmp_path / "g.wasm", rooms=PIECES, fair=True)
    problem = pcgrl.get_problem(EXAMPLES / "spire.toml")
    for each in under_node(wasm, "return times(4, (seed) => generator.generate(seed))"):
        places = [[*room.values()] for room in each["rooms"]]
        assert_has_pieces(Level.from_rows(problem, each["rows"]), places)
