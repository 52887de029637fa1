"""What a player sees of a level: a plane for each kind of thing, and what the rules remember."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pcgrl.core import Level, PlayState, Problem
from pcgrl.core.arrays import Bytes, Singles
from pcgrl.core.problem_base import ProblemBase
from pcgrl.drawing.board import Board
from pcgrl.problems.solving.findings import compiled_rules

STATE_NUMBERS = 65


class Sight:
    """The planes of one game, which show what the viewer does.

    Attributes:
        names: What each plane shows. The last is "outside".
        roles: The plane to draw the player on or -1, the floor's, and those of collectibles.
        only_picks_up: Whether the level changes only by losing what the player has stood on.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        base: Any = problem
        while hasattr(base, "base"):
            base = base.base
        self._by_objects = base if hasattr(base, "objects_in_play") else None
        tiles = problem.tiles[: problem.placeable_count]
        names, player = [tile.name for tile in tiles], -1
        self._has_goal = False
        if self._by_objects:  # several may share a cell, and the player is among them
            names = list(self._by_objects.puzzlescript.objects)
        elif problem.player in names:
            player = names.index(problem.player)
        else:  # as in a maze, no tile shows where play begins, or where it is won
            player, self._has_goal = len(names), True
            names += ["player", "goal"]
        self.names = (*names, "outside")
        taken = [number for number, tile in enumerate(tiles) if tile.collectible]
        self.roles = np.array([player, problem.floor, *taken], np.int64)
        is_usual = type(base).during_play is ProblemBase.during_play
        self.only_picks_up = is_usual and not self._by_objects
        self._planes = np.zeros((len(problem.tiles), len(self.names)), np.uint8)
        for number, tile in enumerate(() if self._by_objects else problem.tiles):
            self._planes[number, list(tile.stacks) or number] = 1

    def picture(self, level: Level, states: Sequence[PlayState]) -> Bytes:
        """Returns `[y, x, plane]` after the positions `states`."""
        if self._by_objects:
            objects = self._by_objects.objects_in_play(level.grid, states[-1])
            picture = np.zeros((*level.grid.shape, len(self.names)), np.uint8)
            picture[..., :-1] = objects.transpose(1, 2, 0)
            return picture
        picture = self._planes[self._problem.during_play(level.grid, states)]
        for (x, y), sprite in Board.of(level).markers.items() if self._has_goal else ():
            picture[y, x, -2] = sprite == "flag"
        return picture

    def state(self, position: PlayState) -> Singles:
        """Returns what the rules remember, as STATE_NUMBERS numbers."""
        found, rules = np.zeros(STATE_NUMBERS, np.float32), compiled_rules(self._problem)
        if (health := getattr(rules, "health", None)) is not None:  # packed into one word
            found[0] = position.memory[1] / max(1, health)
            found[1:] = position.memory[0] >> np.arange(STATE_NUMBERS - 1) & 1
        elif not self._by_objects:
            found[: len(position.memory)] = position.memory[:STATE_NUMBERS]
        return found
