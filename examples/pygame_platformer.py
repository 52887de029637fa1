"""A small platformer with free movement, which plays Tiled maps of `spire.toml`.

    pcgrl generate examples/spire.toml -n 10 --out maps --format tmx
    python examples/pygame_platformer.py maps/*.tmx

Arrows run and climb, and space jumps. It needs pygame-ce and PyTMX, and does not use pcgrl.
"""

import math
import sys
from typing import NamedTuple

import pygame
from pytmx.util_pygame import load_pygame

JUMP_HEIGHT, JUMP_GAP, BOUNCE = 3, 4, 6  # as in the game file
FRAMES_PER_SECOND, SPEED = 60, 0.1  # speeds are in cells a frame
GRAVITY = 8 * (JUMP_HEIGHT + 0.3) * (SPEED / (JUMP_GAP + 0.2)) ** 2
JUMP, THROW = (math.sqrt(2 * GRAVITY * (cells + 0.3)) for cells in (JUMP_HEIGHT, BOUNCE))
WIDTH, HEIGHT, HAIR = 0.6, 0.8, 1e-6
SOLID = ("rock", "spring")


class Keys(NamedTuple):
    across: int = 0  # -1 is left
    down: int = 0  # -1 is up
    jump: bool = False


class Body(NamedTuple):
    x: float  # of its middle
    feet: float
    falling: float = 0.0
    stands: bool = False
    holds_on: bool = False

    @property
    def cell(self):
        return math.floor(self.x), math.floor(self.feet - HEIGHT / 2)


class Map:
    def __init__(self, path):
        self.tiled = load_pygame(str(path))
        self.names, self.pictures = {}, {}
        for x, y, gid in self.tiled.layers[0].iter_data():
            self.names[x, y] = self.tiled.get_tile_properties_by_gid(gid)["type"]
            self.pictures[self.names[x, y]] = self.tiled.get_tile_image_by_gid(gid)
        if "hero" not in self.pictures:
            sys.exit(f"{path}: this game reads one layer, with a hero; leave out --layered")
        x, y = next(cell for cell, name in self.names.items() if name == "hero")
        self.names[x, y], self.start = "air", Body(x + 0.5, y + 1.0)

    def at(self, x, y):
        """Returns a cell's tile. Below the map is a pit, and round it is rock."""
        return self.names.get((x, y), "pit" if y >= self.tiled.height else "rock")

    def step(self, body, keys):
        """Returns the body one frame later."""
        on_ladder = self.at(*body.cell) == "ladder"
        jumps = keys.jump and (body.stands or on_ladder)
        holds_on = on_ladder and not jumps and (body.holds_on or keys.down != 0)
        falling = -JUMP if jumps else body.falling
        fall = keys.down * SPEED if holds_on else falling + GRAVITY / 2

        x = body.x + keys.across * SPEED
        side = math.floor(x + keys.across * (WIDTH / 2 - HAIR))
        rows = math.floor(body.feet - HEIGHT + HAIR), math.floor(body.feet - HAIR)
        if keys.across and any(self.at(side, y) in SOLID for y in rows):
            x = side + 0.5 - keys.across * (1 + WIDTH) / 2

        columns = math.floor(x - WIDTH / 2 + HAIR), math.floor(x + WIDTH / 2 - HAIR)
        head, line = math.floor(body.feet + fall - HEIGHT), math.ceil(body.feet - HAIR)
        if fall < 0 and any(self.at(column, head) in SOLID for column in columns):
            return Body(x, head + 1 + HEIGHT, holds_on=holds_on)
        if fall >= 0 and body.feet + fall >= line:
            below = [
                self.at(column, line) for column in columns if self.holds_up(column, line, keys)
            ]
            if below:
                return Body(x, line, -THROW * ("spring" in below), "spring" not in below)
        return Body(x, body.feet + fall, 0 if holds_on else falling + GRAVITY, False, holds_on)

    def holds_up(self, x, y, keys):
        is_ladder_top = self.at(x, y) == "ladder" and self.at(x, y - 1) != "ladder"
        return self.at(x, y) in (*SOLID, "plank") or (is_ladder_top and keys.down <= 0)

    def draw(self, screen, body):
        side = self.tiled.tilewidth
        for (x, y), name in self.names.items():
            screen.blit(self.pictures[name], (x * side, y * side))
        screen.blit(self.pictures["hero"], ((body.x - 0.5) * side, (body.feet - 1) * side))


def keyboard():
    """Yields the keys that are down at each frame, until the window is closed."""
    clock = pygame.time.Clock()
    while all(event.type != pygame.QUIT for event in pygame.event.get()):
        held = pygame.key.get_pressed()
        across, down = (
            held[pygame.K_RIGHT] - held[pygame.K_LEFT],
            held[pygame.K_DOWN] - held[pygame.K_UP],
        )
        yield Keys(across, down, held[pygame.K_SPACE])
        clock.tick(FRAMES_PER_SECOND)


def play(path, presses):
    """Plays one map, and returns whether the flag was reached before `presses` ran out."""
    pygame.display.set_mode((1, 1))  # PyTMX needs one to load pictures
    level, coins = Map(path), 0
    side, body = level.tiled.tilewidth, level.start
    screen = pygame.display.set_mode((level.tiled.width * side, level.tiled.height * side))
    for keys in presses:
        body = level.step(body, keys)
        touched = level.at(*body.cell)
        if touched == "flag":
            return True
        if touched in ("thorns", "pit"):
            body = level.start
        elif touched == "coin":
            level.names[body.cell], coins = "air", coins + 1
            pygame.display.set_caption(f"{coins} coins")
        level.draw(screen, body)
        pygame.display.flip()
    return False


if __name__ == "__main__":
    pygame.init()
    for path in sys.argv[1:]:
        if not play(path, keyboard()):
            break
