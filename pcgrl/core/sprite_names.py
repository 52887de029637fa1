"""Lists the names that a tile may give as its `sprite`. `pcgrl.drawing.sprites` has the art."""

_NAMES = """
door bat scorpion spider crate crate_on_target target potion treasure goblin ogre enemy brick
question coin tube tube_rim sky floor earth grass stone stone_face player exit key diamond spike
flag lock chest gem stairs gate heart star ladder vine plank cloud spring trap thorns embers hazard
fire lava water pit monster block plate gate_open lever lever_flipped teleporter arrow_left
arrow_right arrow_up arrow_down ice cracked hole small_key sentry platform power rope
"""
SPRITE_NAMES = tuple(_NAMES.split())
