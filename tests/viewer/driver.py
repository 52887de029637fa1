"""A user at the window, who sends real pygame events to SDL's dummy driver."""

import numpy as np
import pygame

from pcgrl import Level, get_problem
from pcgrl.models.sources import open_source
from pcgrl.viewer.app import App
from pcgrl.viewer.fronts.window import Window
from pcgrl.viewer.screens.editor import EditorScreen
from pcgrl.viewer.screens.workspace import Workspace
from tests.conftest import wait_until


class Driver:
    def __init__(self, screen):
        self.app = App(screen)
        self.window = Window(self.app)
        self.wait(0)

    def send(self, kind, **fields):
        pygame.event.post(pygame.event.Event(kind, **fields))
        self.wait(0)

    def wait(self, seconds):
        self.window.read_input()
        for _ in range(round(seconds / 0.02)):
            self.app.tick(0.02)
        if self.app.screens:
            self.window.draw()

    def key(self, kind, name):
        typed = name if len(name) == 1 else ""
        self.send(kind, key=pygame.key.key_code(name.lower()), unicode=typed, mod=0)

    def press(self, *names):
        for name in names:
            self.key(pygame.KEYDOWN, name)
            self.key(pygame.KEYUP, name)

    def control(self, letter):
        self.send(pygame.KEYDOWN, key=ord(letter), unicode="", mod=pygame.KMOD_CTRL)
        self.send(pygame.KEYUP, key=ord(letter))

    def save_as(self, name):
        self.control("u")
        self.press(*name, "return")

    def middle_of(self, cell):
        width, height = pygame.display.get_surface().get_size()
        points = [(x, y) for x in range(0, width, 8) for y in range(0, height, 8)]
        inside = [point for point in points if self.window.painter.cell_at(point) == cell]
        return tuple(np.mean(inside, axis=0).astype(int).tolist())

    def drag(self, start, end=None, button=pygame.BUTTON_LEFT):
        self.send(pygame.MOUSEBUTTONDOWN, pos=self.middle_of(start), button=button)
        self.send(pygame.MOUSEMOTION, pos=self.middle_of(end or start))
        self.send(pygame.MOUSEBUTTONUP, pos=self.middle_of(end or start), button=button)

    def pixels(self):
        return pygame.surfarray.array3d(pygame.display.get_surface())

    def find(self, colour):
        """(x, y) of every pixel of this colour."""
        return np.argwhere((self.pixels() == colour).all(axis=2))

    def cells_with(self, colour):
        return {self.window.painter.cell_at(tuple(at)) for at in self.find(colour).tolist()} - {
            None
        }

    def message(self):
        return self.app.scene().message.text

    def let_the_generator_work(self):
        wait_until(lambda: self.wait(0.02) or "working" not in str(self.app.scene().message))


def level(problem, rows):
    return Level.from_rows(get_problem(problem), rows)


def editor(problem, rows):
    return EditorScreen(open_source(problem), Workspace.new(level(problem, rows)))
