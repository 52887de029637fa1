"""Users' dungeons and platformers are generated with no training, and their mechanics matter."""

import heapq
import itertools
import runpy
from collections import Counter
from pathlib import Path

import pygame
import pytest

import pcgrl
from pcgrl import InputError
from tests import plain_body, plain_rules
from tests.conftest import EXAMPLES

VAULT, SPIRE = ((EXAMPLES / f"{name}.toml").read_text() for name in ("vault", "spire"))


def game(tmp_path, text, *changes):
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    (tmp_path / "game.toml").write_text(text)
    return pcgrl.get_problem(tmp_path / "game.toml")


def keys_in_order(rows, without=""):
    """Returns the keys as a player can come by them, if the stairs can then be reached."""
    (start,), held = plain_rules.cells_of(rows, "@"), ""
    while True:
        open_cells = set(plain_rules.cells_of(rows, f".@rbx!${held.upper()}>"))
        near = {rows[y][x] for y, x in plain_rules.distances(open_cells, start)}
        if not (fresh := sorted(near & set("rb") - set(held + without))):
            return held if ">" in near else None
        held += fresh[0]


@pytest.mark.parametrize("terrain", ["rooms", "caves"])
def test_vaults_need_both_keys_and_differ(tmp_path, terrain):
    levels = pcgrl.generate(game(tmp_path, VAULT, '"rooms"', f'"{terrain}"'), 50, seed=0)
    assert len(levels) == 50
    for rows in (level.rows for level in levels):
        assert keys_in_order(rows, "r") is keys_in_order(rows, "b") is None
        assert set(rows[0] + rows[-1] + "".join(row[0] + row[-1] for row in rows)) == {"#"}
    assert {keys_in_order(level.rows) for level in levels} == {"rb", "br"}
    for landmark in "@>rb":
        assert max(Counter(str(level).index(landmark) for level in levels).values()) <= 5


@pytest.mark.parametrize(
    ("size", "height", "gap", "bounce", "pits"),
    [("40x14", 3, 4, 6, True), ("16x30", 2, 2, 4, False)],
)
def test_the_body_wins_spires_and_needs_both_tools(tmp_path, size, height, gap, bounce, pits):
    changes = ("60x16", size, "height = 3", f"height = {height}", "gap = 4", f"gap = {gap}")
    changes += ("bounce = 6", f"bounce = {bounce}", "pits = true", f"pits = {str(pits).lower()}")
    for level in pcgrl.generate(game(tmp_path, SPIRE, *changes, '"8.." }', '"5.." }'), 3, seed=0):
        for old, new, wins in (("", "", True), ("H", ".", False), ("S", "#", False)):
            rows = [row.replace(old, new) for row in level.rows]
            assert plain_body.can_win(rows, height, gap, pits=pits, bounce=bounce) == wins, level


def test_pinned_landmarks_stay_and_a_start_follows_the_users_target():
    rows = ["~" * 32] * 24
    rows[3], rows[19] = "~~~@".ljust(32, "~"), "~>~~~".rjust(32, "~")
    for level in pcgrl.generate(
        EXAMPLES / "vault.toml", 4, seed=0, keep=rows, targets={"route": "120..140"}
    ):
        assert (level.rows[3][3], level.rows[19][28]) == ("@", ">")
        assert 120 <= len(level.solution) <= 140


def test_search_moves_a_key_that_lies_behind_its_own_door(tmp_path):
    text = """
    size = "9x1"
    terrain = "walls"
    [tiles]
    floor = { char = "." }
    hero = { char = "@", count = 1 }
    stairs = { char = ">", count = 1 }
    key = { char = "k", count = 1 }
    door = { char = "D", count = 1, opened_by = "key" }
    [metrics]
    route = { kind = "route", through = ["hero", "stairs"] }
    keys = { kind = "needs", tiles = ["key"] }
    """
    kept = {"keep": ["@~~~D~~~>"], "start": ["@...D.k.>"]}
    (level,) = pcgrl.generate(game(tmp_path, text), seed=0, **kept)
    assert level.rows[0].replace(".", "") == "@kD>"


@pytest.mark.parametrize("starter", ["dungeon", "platformer"])
def test_a_starter_makes_levels_that_check_accepts(cli, starter):
    assert cli("new", "mine.toml", "--starter", starter).code == 0
    assert cli("check", "mine.toml").out == "mine.toml: the game works\n"
    assert cli("generate", "mine.toml", "-n", 10, "--out", "a.txt").code == 0
    assert "10 meet the goal" in cli("check", "mine.toml", "a.txt").err


@pytest.mark.parametrize(
    ("text", "changes", "message"),
    [
        (SPIRE, ("bounce = 6", "bounce = 3"), "spring throws no higher than a jump"),
        (SPIRE, ('"H",', '"H", count = 0,'), "tools must be 2, but a level may have no ladder"),
        (SPIRE, ('["coin"]', '["thorns"]'), "no winning play can enter thorns"),
        (SPIRE, ('"flag"] }', '"flag"], target = "..5" }'), "each jump is a move"),
        (VAULT, ('"1..3", opened_by = "red', '0, opened_by = "red'), "nothing that red_key opens"),
        (VAULT, ('["chest"]', '["red_key"]'), "every win takes the red_key"),
        (VAULT, ("count = 3", "count = 0"), "a level may have no chest"),
        (VAULT, ("32x24", "5x5"), "the counts of tiles come to"),
        (VAULT, ('"80..120"', '"9000.."'), "route must be 9000.., but .* it is at most"),
        (
            VAULT + 'n = { kind = "count", tiles = ["chest", "potion"], target = 3 }',
            (),
            "n must be 3",
        ),
        (
            VAULT + 'n = { kind = "route", through = ["hero", "stairs"], target = 9 }',
            (),
            "the same",
        ),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_goals_that_cannot_be_met_together_are_refused(tmp_path, text, changes, message):
    with pytest.raises(InputError, match=message):
        pcgrl.generate(game(tmp_path, text, *changes), time="1s")


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (VAULT, "health = 5", "", r":19: tiles.embers.damage: it needs the game's `health`"),
        (VAULT, "health = 5", "health = 0", r":8: health: it must be from 1 to 1,000; got 0"),
        (VAULT, 'border = "wall"', 'border = "wal"', r":7: border: .* did you mean 'wall'"),
        (VAULT, '"rooms"', '"cave"', r":6: terrain: .* did you mean 'caves'"),
        (
            VAULT,
            '["red_key", "blue_key"]',
            '["chest"]',
            r":26: .*no effect.* red_key, blue_key, potion",
        ),
        (VAULT, "heal = 2", "heal = 2, damage = 1", "only one of damage, heal and deadly"),
        (SPIRE, '"#", blocks = true', '"#"', "tiles: one tile must be plain wall"),
        (SPIRE, "[metrics]", "[metrics]\nhealth = 3", r"move it above \[tiles\]"),
        (SPIRE, "jump_gap", "jump_gape", r":10: physics.jump_gape: .* did you mean 'jump_gap'"),
        (SPIRE, "jump_gap = 4", "jump_gap = 40", r":10: physics.jump_gap: it must be from 1 to 16"),
        (SPIRE, "jump_gap = 4", "", r':8: physics: the key "jump_gap" is missing'),
        (SPIRE, "blocks = true, bounce", "bounce", "add blocks = true or one_way = true"),
        (SPIRE, 'movement = "platformer"', "", 'physics: it needs movement = "platformer"'),
        (
            SPIRE,
            "[physics]\njump_height = 3\njump_gap = 4\npits = true",
            "",
            r"needs a \[physics\]",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_key_or_value_is_refused_with_its_place(tmp_path, text, old, new, message):
    with pytest.raises(InputError, match=message):
        game(tmp_path, text, old, new)


def presses_that_win(example, level, route):
    """Searches the example game's own moves, nearest to the end of `route` first."""
    choices = [example["Keys"](*each) for each in itertools.product((-1, 0, 1), (-1, 0, 1), (0, 1))]
    progress, order = {cell: index for index, cell in enumerate(route)}, itertools.count()
    waiting, seen = [(0, 0, level.start, ())], set()
    while waiting:
        behind, _, body, pressed = heapq.heappop(waiting)
        for keys in choices:
            after = level.step(body, keys)
            if level.at(*after.cell) == "flag":
                return [*pressed, keys]
            alike = (
                round(after.x * 10),
                round(after.feet * 12),
                round(after.falling * 50),
                *after[3:],
            )
            if level.at(*after.cell) not in ("thorns", "pit") and alike not in seen:
                seen.add(alike)
                score = min(behind + 0.1, -progress.get(after.cell, -99))
                heapq.heappush(waiting, (score, next(order), after, (*pressed, keys)))
    return []


def test_the_example_game_loads_our_maps_and_is_won(tmp_path, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    example = runpy.run_path(str(EXAMPLES / "pygame_platformer.py"))
    levels = pcgrl.generate(EXAMPLES / "spire.toml", 2, seed=1, out=tmp_path / "maps", format="tmx")
    pygame.display.init()
    try:
        for level, path in zip(levels, sorted(Path(tmp_path / "maps").glob("*.tmx")), strict=True):
            assert not example["play"](path, [example["Keys"]()] * 5)
            presses = presses_that_win(example, example["Map"](path), level.verdict.solution.cells)
            assert example["play"](path, presses)
    finally:
        pygame.display.quit()
