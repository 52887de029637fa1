import pygame
import pytest

from tests.viewer.driver import Driver


@pytest.fixture
def drive(monkeypatch, tmp_path):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.chdir(tmp_path)
    yield Driver
    pygame.display.quit()
