"""The mechanics of game files, against hand-drawn levels and a plain solver."""

import numpy as np
import pytest

import pcgrl
from pcgrl import InputError, Level, Size
from pcgrl.levels import FORMATS
from pcgrl.problems import problem_from_record
from pcgrl.problems.metrics import reader
from tests.conftest import EXAMPLES
from tests.plain_walk import Walk

PLAIN = {
    "floor": {"char": "."},
    "wall": {"char": "#", "blocks": True},
    "hero": {"char": "@", "count": 1},
    "exit": {"char": "E", "count": 1},
}
SWEEPS = {"patrol": "left_right", "reach": 1}
GROUPS = [
    {"block": {"char": "B", "pushable": True}, "plate": {"char": "p"},
     "gate": {"char": "G", "held_by": "plate"}},
    {"ball": {"char": "O", "pushable": True, "blocks": True}},
    {"lever": {"char": "L"}, "bars": {"char": "H", "toggled_by": "lever"},
     "flap": {"char": "h", "toggled_by": "lever", "starts_open": True}},
    {"pad": {"char": "T", "teleport": True}},
    {"east": {"char": ">", "arrow": "right"}, "north": {"char": "^", "arrow": "up"}},
    {"ice": {"char": "i", "slippery": True}},
    {"crack": {"char": "c", "crumbles": True},
     "thin_ice": {"char": "t", "crumbles": True, "slippery": True}},
    {"small": {"char": "s"}, "lock": {"char": "S", "opened_by": "small", "spends_key": True}},
    {"key": {"char": "k"}, "door": {"char": "D", "opened_by": "key"}},
    {"bat": {"char": "b", "deadly": True, **SWEEPS},
     "wasp": {"char": "v", "deadly": True, "patrol": "up_down"}},
    {"ram": {"char": "R", "blocks": True, **SWEEPS}, "pit": {"char": "x", "deadly": True}},
    {"fairy": {"char": "f", **SWEEPS}, "seal": {"char": "F", "opened_by": "fairy"}},
]  # fmt: skip
HURTING = {
    "rat": {"char": "r", "damage": 1, **SWEEPS},
    "orc": {"char": "g", "damage": 2, "collect": True, "patrol": "up_down", "reach": 1},
    "embers": {"char": "*", "damage": 1},
    "potion": {"char": "!", "heal": 2, "collect": True},
}
ALL = PLAIN | {name: tile for group in [*GROUPS, HURTING] for name, tile in group.items()}
HEALTH = 3


def game_of(tiles, metrics=None, route=("hero", "exit"), **more):
    metrics = {"route": {"kind": "route", "through": list(route)}} | (metrics or {})
    health = {"health": HEALTH} if set(tiles) & set(HURTING) else {}
    file = {"name": "test", "size": "9x9", "tiles": tiles, "metrics": metrics} | health | more
    return problem_from_record("test", {"toml": file})


def level_of(drawing, metrics=None, **more):
    """Returns a level, in a game with the groups of tiles that it shows."""
    shown = (
        each for each in [*GROUPS, HURTING] if any(t["char"] in drawing for t in each.values())
    )
    tiles = PLAIN | {name: tile for group in shown for name, tile in group.items()}
    return Level.from_rows(game_of(tiles, metrics, **more), drawing.split())


def random_case(seed):
    """Returns tiles, a route, and a level with a wall across it, so that the mechanics matter."""
    rng = np.random.default_rng(seed)
    chosen = [GROUPS[at] for at in rng.choice(len(GROUPS), rng.integers(1, 6), replace=False)]
    extra = {name: tile for group in chosen for name, tile in group.items()}
    extra |= HURTING if seed % 4 == 0 else {}
    grid = rng.choice(list(".#i" if "ice" in extra else ".#."), (4, 7), p=[0.6, 0.1, 0.3])
    chars = [tile["char"] for tile in extra.values() if tile["char"] not in "TBp"]
    for char in [*chars, *(char for char in chars if rng.random() < 0.25)]:
        grid[rng.integers(4), rng.integers(7)] = char
    bars = [t["char"] for t in extra.values() if {"held_by", "toggled_by", "opened_by"} & set(t)]
    grid[:, 4] = "#"
    grid[rng.integers(4), 4] = rng.choice(bars or list(".#" if "pad" in extra else "."))
    if "block" in extra:
        grid[rng.integers(4), rng.integers(1, 3)], grid[rng.integers(4), 3] = "B", "p"
    for char, xs in [("T", (0, 4)), ("T", (5, 7))] * ("pad" in extra) + [
        ("@", (4,)),
        ("E", (5, 7)),
    ]:
        grid[rng.integers(4), rng.integers(*xs)] = char
    stops = [name for name in ("plate", "fairy", "lever") if name in extra and seed % 5 == 0]
    return PLAIN | extra, ["hero", *stops[:1], "exit"], ["".join(row) for row in grid]


def compare_with_plain(seed):
    """Returns the tiles that the level of a seed needs, or None if it is too large or lost."""
    tiles, route, rows = random_case(seed)
    health = HEALTH * ("rat" in tiles)
    plain = Walk(tiles, route, rows, health)
    if not (found := plain.graph(400)):
        return None
    idle = ("door", "pit", "seal", "embers", *PLAIN)
    asked = [name for name in tiles if name not in idle]
    metrics = {f"needs_{name}": {"kind": "needs", "tiles": [name]} for name in asked[:12]}
    metrics |= {f"uses_{name}": {"kind": "uses", "tiles": [name]} for name in asked[:12]}
    game = game_of(tiles, metrics | {"stuck": {"kind": "dead_ends"}}, route)
    level, (depths, moves) = Level.from_rows(game, rows), found
    fewest = min((depth for state, depth in depths.items() if plain.has_won(state)), default=0)
    assert (level.verdict.status == "playable", level.metrics["route"]) == (fewest > 0, fewest)

    state, position = plain.first, game.begin(level.grid)
    for letter in np.random.default_rng(seed).choice(list(plain.moves), 40):
        after, moved = plain.move(state, letter), game.move(level.grid, position, letter)
        assert moved.outcome == (["playing", "won"][plain.has_won(after)] if after else "lost")
        if moved.outcome == "playing":
            state, position = after, moved
            assert (position[:2], position.memory[1]) == (state.at, state.health)

    alive = {state for state in moves if plain.has_won(state)}
    while more := {state for state in set(moves) - alive if alive & set(moves[state].values())}:
        alive |= more
    unhurt = Walk(tiles, route, rows, 1000)
    stands = (s for s in set(moves) - alive if unhurt.move(s._replace(health=1000), "w"))
    assert level.metrics["stuck"] == len({state.at for state in stands})
    if not fewest:
        return None
    state = plain.first
    for letter in level.solution:
        state = plain.move(state, letter)
    assert plain.has_won(state)
    needed = set()
    for name in asked[:12]:
        other = Walk(tiles, route, rows, health, [name])
        if without := other.graph(1000):
            needed |= set() if any(map(other.has_won, without[0])) else {name}
            assert level.metrics[f"needs_{name}"] == (name in needed), name
        assert level.metrics[f"uses_{name}"] == plain.fewest_changed(moves, other), name
    return needed


@pytest.mark.parametrize(
    "seeds", [range(100), pytest.param(range(100, 1000), marks=pytest.mark.slow)]
)
def test_random_levels_agree_with_a_plain_solver(seeds):
    needed = [each for each in map(compare_with_plain, seeds) if each is not None]
    assert len(needed) > len(seeds) // 4
    assert len(set().union(*needed)) >= 5


@pytest.mark.parametrize(
    ("drawing", "solution"),
    [
        ("@Bp# #G## #E##", "rdd"),
        ("@B.p #G## #E##", "rrldd"),
        ("@Bpp #G## #E##", None),  # every plate must be held
        ("@B.# #G## #E##", None),  # no plate, and so nothing holds it
        ("@pGE B###", None),  # the player holds no plate
        ("@BB.. ##E##", None),  # one does not push another
        ("@Bk. #.## #E##", None),  # nor does one go onto a key
        ("@BE.", None),
        ("p@B.. #...# ##G## ##E##", "drrullrddd"),  # over the cell where the player began
        ("@LHE", "rrr"),
        ("@LhE", "rlrrr"),
        ("@LLHE", "rlrrrr"),  # all levers of a kind switch the same gates
        ("@T#TE", "rr"),
        ("@T.E T#T#", "rrr"),  # three lead nowhere
        ("@T#T. #E###", "rrld"),  # off and on again, to go back
        ("@>E", "rr"),
        ("E>@", None),
        ("@>. #E#", "rd"),  # an arrow can be left any way
        ("@iiiE", "r"),
        ("@iii# #E###", None),
        ("@iii# ###E#", "rd"),
        ("@ii^ ##E#", "rd"),  # an arrow stops a slide
        ("@iiB. ##E##", "rd"),  # a slide does not push
        ("@Biip #G### #E###", "rdd"),
        ("@iixE", None),
        ("@iiT#TE", "rr"),
        ("@ck D## E##", None),
        ("@ck Dc. E##", "rrdlld"),
        ("@sSSE", None),
        ("s@sSSE", "lrrrrr"),
        ("@sS.s S#### S#### E####", None),
        ("@sSss S#### S#### E####", "rrrrllllddd"),  # a door stays open
        ("@" + "c" * 40 + "k D" + "#" * 41 + " E" + "#" * 41, None),  # more marks than a word holds
        ("@" + "s" * 40 + "S" * 40 + "E", "r" * 81),
        ("@" + "s" * 39 + "S" * 40 + "E", None),
        ("@.b.E", None),  # a bat cannot be passed in a corridor
        ("#@# .b. #E#", "dd"),  # it sets off to the right
        ("#@# #b. #E#", "dd"),
        ("##@ .b. ##E", "wdd"),
        ("##@ #R. ##E", "wdd"),
        ("@.r.E", "rrrr"),
        ("@f.FE", "rrrr"),  # a key that patrols
    ],
)
def test_hand_drawn_levels(drawing, solution):
    assert level_of(drawing).solution == solution


@pytest.mark.parametrize(
    ("drawing", "moves", "outcome"),
    [
        ("@b#E", "r", "lost"),  # they swap cells
        ("@.b. #E##", "rr", "lost"),
        ("@b.. #E##", "r", "playing"),  # it may be followed
        ("@R#E", "w", "lost"),  # one that blocks crushes a player who waits
        ("@R#E", "r", "playing"),
        ("@T#bT E####", "r", "lost"),  # it is met on the far teleporter
        ("b@# ### ##E", "uuu", "playing"),  # a blocked move takes no time
        ("bE@", "l", "lost"),  # dying comes before winning
        ("@r#E", "wwww", "playing"),
        ("@r#E", "wwwww", "lost"),  # the third bite
    ],
)
def test_meeting_a_patrol(drawing, moves, outcome):
    level = level_of(drawing)
    assert level.problem.replay(level.grid, moves)[-1].outcome == outcome


@pytest.mark.parametrize(
    ("drawing", "moves", "shown"),
    [
        ("@B.pGE", "r", "..BpGE"),
        ("@B.pGE", "rr", "...B.E"),
        ("@Bii.E", "r", "..iiBE"),
        ("@Bb..E", "r", ".Bb..E"),  # the bat is in the way, though it would leave
        ("@Bf..E", "r", "..Bf.E"),  # a key is not
        ("@cc.#E", "rr", ".#c.#E"),
        ("@LHh#E", "r", ".L.h#E"),
        ("@sSS#E", "rrr", "...S#E"),
        ("@.b.#E", "w", "...b#E"),
        ("@.b.#E", "rr", "..b.#E"),  # after the player has died
        ("@Bp# #G## #E#b", "rdd", "..B# #.## #E#b"),  # and has won
    ],
)
def test_what_a_play_looks_like(drawing, moves, shown):
    game, grid = (level := level_of(drawing)).problem, level.grid
    assert game.write_rows(game.during_play(grid, game.replay(grid, moves))) == shown.split()


@pytest.mark.parametrize(
    ("drawing", "metric", "value"),
    [
        ("@T#T.b.E", {"kind": "nearest", "from": "hero", "to": "bat"}, 3),
        ("@ii.B.#E", {"kind": "nearest", "from": "hero", "to": "block"}, 2),
        ("@T#T.GEp", {"kind": "nearest", "from": "hero", "to": "gate"}, 3),
        ("@T#T.LE", {"kind": "route", "through": ["hero", "lever", "pad"]}, 5),
        ("@.E >## L##", {"kind": "reachable", "tiles": "lever"}, 0),
        ("@T#TE", {"kind": "reachable", "tiles": "pad"}, 100),
        ("@.E i## i## L##", {"kind": "detour", "tiles": "lever"}, 2),
        ("E@>..", {"kind": "dead_ends"}, 2),
        ("E@c..", {"kind": "dead_ends"}, 2),
        ("@.b.BGpE", {"kind": "regions"}, 1),
        ("@B..p #G### #E###", {"kind": "uses", "tiles": "block"}, 3),
        ("@B..p #G### #E###", {"kind": "needs", "tiles": ["block", "plate", "gate"]}, 3),
        ("@ii^ ##E#", {"kind": "needs", "tiles": ["north", "ice"]}, 1),
        ("@T.TE", {"kind": "needs", "tiles": "pad"}, 0),
    ],
)
def test_other_metrics(drawing, metric, value):
    assert level_of(drawing, {"asked": metric}).metrics["asked"] == value


@pytest.mark.parametrize("first_row", ["@cccccE.", "@*c**cE!"])
def test_a_short_win_is_found_beside_more_states_than_the_cap(first_row, monkeypatch):
    measure = reader.measure
    monkeypatch.setattr(reader, "measure", lambda *given: measure(*given[:-1], 20_000))
    level = level_of(" ".join([first_row, *["cccccccc"] * 7]), {"stuck": {"kind": "dead_ends"}})
    assert level.verdict.status == "playable"
    measured = [level.metrics[name] for name in ("route", "out_of_reach", "stuck")]
    assert measured == [8 if "*" in first_row else 6, 0, -1]


def test_pushables_of_one_kind_that_swap_places_are_one_state():
    level = level_of("@....# .BB..# .....# .....E")
    rules = level.problem.tile_rules
    plain = Walk(PLAIN | GROUPS[0], ["hero", "exit"], level.rows)
    playing = [state for state in plain.graph()[0] if not plain.has_won(state)]
    assert len(rules.plays(level.grid).states) == len(playing) + 1


@pytest.mark.parametrize(
    ("tile", "message"),
    [
        ({"held_by": "plat"}, "plat"),
        ({"held_by": "floor"}, "no tile has pushable"),
        ({"toggled_by": "odd"}, "cannot open itself"),
        ({"toggled_by": "wall"}, "`blocks` does not go with being a lever"),
        ({"starts_open": True}, "needs `toggled_by`"),
        ({"spends_key": True}, "needs `opened_by`"),
        ({"reach": 3}, "needs `patrol`"),
        ({"patrol": "left_right", "reach": 17}, "16"),
        ({"arrow": "north"}, "right"),
        ({"teleport": True, "count": 1}, "count = 2"),
        ({"pushable": True, "deadly": True}, "`pushable` does not go with `deadly`"),
    ],
)
def test_a_tile_that_makes_no_sense_is_refused(tile, message):
    with pytest.raises(InputError, match=message):
        game_of(PLAIN | {"spare": {"char": ","}, "odd": {"char": "o", **tile}})


def test_mechanics_are_seen_from_above():
    with pytest.raises(InputError, match='needs movement = "walk"'):
        game_of(PLAIN | GROUPS[1], movement="platformer")


def test_only_goals_that_no_level_meets_are_refused():
    def obstacles(tiles, *needed):
        game = game_of(tiles, {"used": {"kind": "needs", "tiles": list(needed)}})
        return list(game.obstacles(game.default_size, game.goal(game.default_size)))

    assert not obstacles(ALL, *(name for group in GROUPS[:8] for name in group))
    assert "only stands in the way" in obstacles(PLAIN | GROUPS[4], "east")[0]


def test_a_teleporter_is_a_pair_at_every_size():
    goal = pcgrl.get_problem(EXAMPLES / "tomb.toml").goal(Size(40, 28))
    assert (str(goal["teleporter"]), goal["bat"].low > 3) == ("2", True)


OF_ANY_GAME = {each.suffixes[0] for each in FORMATS.values()} - {".xsb", ".sok", ".slc", ".png"}


@pytest.mark.parametrize("suffix", sorted(OF_ANY_GAME))
def test_every_tile_comes_back_from_every_format(suffix, tmp_path):
    chars = "".join(tile["char"] for tile in ALL.values())
    level = Level.from_rows(game_of(ALL), [chars, "T".ljust(len(chars), ".")])
    pcgrl.write_levels([level], tmp_path / f"level{suffix}")
    assert pcgrl.read_levels(level.problem, tmp_path / f"level{suffix}") == [level]
