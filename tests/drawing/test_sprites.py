import numpy as np
import pytest

from pcgrl import Tile, get_problem
from pcgrl.core.sprite_names import SPRITE_NAMES
from pcgrl.drawing.frames import draw_grid
from pcgrl.drawing.sprite_choice import sprite_choices
from pcgrl.drawing.sprites import PALETTE, SPRITES

ROLES = ["player", "exit", "key", "door", "spike", "hazard", "potion", "treasure", "ladder"]
ROLES += ["plank", "spring"]


def test_every_sprite_that_a_game_may_name_is_drawn():
    assert sorted(SPRITE_NAMES) == sorted(SPRITES)


def game(*tiles, side_view=False):
    ground = Tile("air", "."), Tile("rock", "#", solid=True)
    return get_problem("maze").changed(tiles=(*ground, *tiles), side_view=side_view)


def pictures(problem):
    return [draw_grid(problem, np.full((1, 1), n, np.uint8)) for n in range(len(problem.tiles))]


def test_every_row_of_every_sprite_is_whole():
    for name, art in SPRITES.items():
        assert {len(row) for row in art.split()} == {16}, name
        assert len(art.split()) <= 16, name


def test_a_key_has_the_colour_of_its_door():
    tiles = [
        Tile(f"{role}{at}", f"{role}{at}", role=role, colour=colour)
        for at, colour in enumerate(["#c81e32", "#1e50dc"])
        for role in ("key", "door")
    ]
    for picture, is_red in zip(pictures(game(*tiles))[2:], (True, True, False, False), strict=True):
        red, blue = ((picture == each).all(2).sum() for each in ((200, 30, 50), (30, 80, 220)))
        assert (red > 20, blue > 20) == (is_red, not is_red)


@pytest.mark.parametrize("side_view", [False, True])
def test_no_two_tiles_look_alike_whatever_their_roles(side_view):
    for role in ROLES:
        tiles = [Tile(f"thing{char}", char, role=role) for char in "abcdef"]
        problem = game(*tiles, Tile("chest", "g", role=role), side_view=side_view)
        assert len({each.tobytes() for each in pictures(problem)}) == 9, role
        assert all(each.sprite for each in sprite_choices(problem)[2:])
    problem = game(*(Tile(f"t{at}", "x", role=role) for at, role in enumerate(ROLES)))
    assert len({each.sprite for each in sprite_choices(problem)[2:]}) == len(ROLES)


@pytest.mark.parametrize(
    ("name", "role", "sprite"),
    [
        ("stairs", "exit", "stairs"), ("Lava_pool", "spike", "lava"), ("gems", "treasure", "gem"),
        ("coin", "spike", "trap"), ("spike", "potion", "potion"), ("rope", "ladder", "ladder"),
    ],
)  # fmt: skip
def test_a_name_chooses_the_sprite_only_where_it_is_true(name, role, sprite):
    assert sprite_choices(game(Tile(name, "x", role=role)))[2].sprite == sprite


@pytest.mark.parametrize("side_view", [False, True])
def test_a_wall_is_outlined_where_it_ends_and_nowhere_else(side_view):
    grid = np.random.default_rng(0).integers(0, 2, (12, 12), np.uint8)
    is_dark = (draw_grid(game(side_view=side_view), grid) == PALETTE["K"]).all(2)
    for y, x in np.argwhere(grid[1:-1, 1:-1]) + 1:
        for dx, dy, at in ((0, -1, (0, 8)), (1, 0, (8, 15)), (0, 1, (15, 8)), (-1, 0, (8, 0))):
            assert is_dark[16 * y + at[0], 16 * x + at[1]] == (not grid[y + dy, x + dx])
        if grid[y - 1, x] and grid[y, x - 1]:  # an inner corner
            assert is_dark[16 * y, 16 * x] == (not grid[y - 1, x - 1])
