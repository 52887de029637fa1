"""Opens the pygame window, and reads its events."""

import os
from collections.abc import Callable

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")

import pygame

from pcgrl.system.displays import NoFrontError
from pcgrl.viewer.app import App, Button
from pcgrl.viewer.fronts.loop import run_loop
from pcgrl.viewer.fronts.window_drawing import WindowPainter

FIRST_SIZE = (1040, 640)
_BUTTONS: dict[int, Button] = {pygame.BUTTON_LEFT: "left", pygame.BUTTON_RIGHT: "right"}
_KEY_NAMES = {
    pygame.K_LEFT: "left", pygame.K_RIGHT: "right", pygame.K_UP: "up", pygame.K_DOWN: "down",
    pygame.K_RETURN: "enter", pygame.K_KP_ENTER: "enter", pygame.K_ESCAPE: "esc",
    pygame.K_TAB: "tab",
    pygame.K_SPACE: "space", pygame.K_BACKSPACE: "backspace",
    pygame.K_PAGEUP: "pageup", pygame.K_PAGEDOWN: "pagedown",
}  # fmt: skip
_CONTROL = pygame.KMOD_CTRL | pygame.KMOD_META
_REDRAW_EVENTS = (pygame.WINDOWSIZECHANGED, pygame.VIDEORESIZE, pygame.WINDOWEXPOSED)


def run_window(app: App, on_ready: Callable[[], None]) -> None:
    """Shows `app` in a window, and calls `on_ready` once that is open."""
    window = Window(app)
    try:
        on_ready()
        run_loop(app, window.read_input, window.draw)
    finally:
        window.close()


class Window:
    """The window of one app. Opening it raises NoFrontError if there is no display."""

    def __init__(self, app: App) -> None:
        try:
            pygame.display.init()
            # With no display, SDL falls back on a driver that shows nothing.
            invisible = pygame.display.get_driver() in ("offscreen", "dummy")
            if invisible and not os.environ.get("SDL_VIDEODRIVER"):
                raise pygame.error
            pygame.display.set_mode(FIRST_SIZE, pygame.RESIZABLE)
        except pygame.error:
            pygame.display.quit()
            raise NoFrontError("there is no display for a window") from None
        pygame.font.init()
        pygame.display.set_caption("pcgrl")
        pygame.key.set_repeat(300, 50)
        self.app, self.painter = app, WindowPainter()
        self._down: dict[int, str] = {}
        self._dragging: Button | None = None
        app.held = []

    def close(self) -> None:
        """Closes the window."""
        pygame.display.quit()

    def draw(self) -> None:
        """Draws the app's scene."""
        if surface := pygame.display.get_surface():
            self.painter.paint(surface, self.app)
            pygame.display.flip()

    def read_input(self) -> None:
        """Passes every waiting event to the app."""
        for event in pygame.event.get():
            if self.app.screens:
                self._handle(event)
            self.app.held = [name.lower() for name in self._down.values()]

    def _handle(self, event: pygame.event.Event) -> None:
        app = self.app
        if event.type == pygame.QUIT:
            app.quit()
        elif event.type in _REDRAW_EVENTS:
            app.dirty = True
        elif event.type == pygame.KEYDOWN and (name := _key_name(event)):
            repeating = event.key in self._down
            self._down[event.key] = name
            app.press(name, repeating=repeating)
        elif event.type == pygame.KEYUP:
            self._down.pop(event.key, None)
        elif event.type == pygame.WINDOWFOCUSLOST:
            self._down.clear()
        elif event.type == pygame.MOUSEWHEEL and pygame.key.get_mods() & _CONTROL:
            app.zoom(event.y, self.painter.share_at(pygame.mouse.get_pos()))
        elif event.type == pygame.MOUSEMOTION and getattr(event, "buttons", (0, 0))[1]:
            camera, app.dirty = app.screen.camera, True  # the middle button drags the view
            camera.scroll(*(-each / camera.drawn_pixels for each in event.rel))
        elif event.type == pygame.MOUSEWHEEL:
            app.scroll(event.x, -event.y)
        elif event.type == pygame.MOUSEBUTTONDOWN and (button := _BUTTONS.get(event.button)):
            if (index := self.painter.choice_at(event.pos)) is not None:
                app.pick(index)
            elif key := self.painter.key_at(event.pos):
                app.press(key)
            elif cell := self.painter.cell_at(event.pos):
                self._dragging = button
                app.point(cell, button, dragged=False)
        elif event.type == pygame.MOUSEBUTTONUP:
            self._dragging = None
        elif event.type == pygame.MOUSEMOTION and self._dragging:
            cell = self.painter.cell_at(self.painter.nearest_in_view(event.pos))
            if cell:
                app.point(cell, self._dragging, dragged=True)


def _key_name(event: pygame.event.Event) -> str:
    modifiers, typed = getattr(event, "mod", 0), str(getattr(event, "unicode", ""))
    if name := _KEY_NAMES.get(event.key):
        shifted = modifiers & pygame.KMOD_SHIFT and name in ("left", "right", "up", "down")
        return f"shift-{name}" if shifted else name
    plain = pygame.key.name(event.key)
    if len(plain) == 1 and modifiers & _CONTROL:
        return f"ctrl-{plain}"
    if len(typed) == 1 and typed.isprintable():
        return typed
    return plain if len(plain) == 1 else ""
