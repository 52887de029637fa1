from pcgrl.core.sprite_names import SPRITE_NAMES
from pcgrl.drawing.sprites import SPRITES


def test_every_sprite_that_a_game_may_name_is_drawn():
    assert sorted(SPRITE_NAMES) == sorted(SPRITES)
