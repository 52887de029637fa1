"""What a player with perfect timing can do in a game with `[physics]`."""

import math
from typing import NamedTuple

import numpy as np

from pcgrl.core.arrays import Bytes, Ints
from pcgrl.core.play import Outcome
from pcgrl.problems.rules import exact_search as exact
from pcgrl.problems.rules.contacts import TO_CENTRE, flags_by_tile
from pcgrl.problems.rules.exact_entry import FRAMES, NODE_CAP, entry
from pcgrl.problems.rules.exact_verdict import script_of
from pcgrl.problems.rules.physics import EXTRA_CARRY, EXTRA_RISE, Jump
from pcgrl.problems.rules.traits import BOUNCE, HEALTH, WATCHED
from pcgrl.problems.solving.explorer import CapReachedError, table_of

# The keys of one frame: left, neither and right, with each of idle, up, down and jump; two dashes.
FRAME_MOVES = "456789123<^>[]"
_SLACK = 1.25  # one frame, in a game that takes eight or more to run a cell


class Frame(NamedTuple):
    """The body and its progress after one frame."""

    x: int
    y: int
    is_supported: bool  # it stands, holds on, or is being thrown
    keys: int
    granted: int
    stops: int
    health: int
    used: tuple[int, ...]  # the cells that have hurt or healed, and are gone


class ExactPlayer:
    """The table of `exact_entry`. The arguments are those of `TileRules`."""

    def __init__(self, traits: Ints, stops: Ints, jump: Jump, health: int) -> None:
        hurt, unhurt = traits.copy(), traits.copy()
        hurt[:, WATCHED] = unhurt[:, WATCHED] = unhurt[:, HEALTH] = 0
        # In the manual's own terms, so that a game which follows it rounds as we do.
        gravity = 8 * (jump.height + EXTRA_RISE) * (0.1 / (jump.gap + EXTRA_CARRY)) ** 2
        rises = [jump.height, jump.height, *traits[:, BOUNCE].tolist()]
        speeds = (math.sqrt(2 * gravity * (rise + EXTRA_RISE)) for rise in rises)
        arcs = np.array([gravity, 0, 0, 0, *speeds])
        # A ROUGH leap from a ladder gets the time of a fall to the next such place as slack.
        slacks = np.array([_SLACK + math.sqrt(2 * 0.4 / gravity), _SLACK, _SLACK, 0])
        self.table = table_of(
            [jump.pits, health, *jump.abilities, NODE_CAP], stops, arcs.view(np.int64),
            slacks.view(np.int64), hurt, flags_by_tile(hurt, stops), unhurt,
            flags_by_tile(unhurt, stops),
        )  # fmt: skip

    def replay(self, grid: Bytes, start: int, moves: str) -> tuple[list[Frame], Outcome]:
        """Returns the frames that the body lives through, and how the play then stands."""
        script = script_of(np.array([FRAME_MOVES.index(move) for move in moves], np.int64))
        win, _, spans, nodes = entry(self.table, grid.copy(), start, FRAMES, script)
        if win == exact.OUT_OF_ROOM:
            raise CapReachedError(NODE_CAP)
        frames: list[Frame] = []
        for number, (span, node) in enumerate(zip(spans.tolist(), nodes.tolist(), strict=True)):
            feet, is_last_used = span[exact.FEET], 0 < number == node[exact.USED]
            frames.append(
                Frame(
                    int(span[exact.LOW] // 10),
                    int(feet - TO_CENTRE),
                    node[exact.MODE] != exact.DASHES
                    and (node[exact.MODE] != exact.IN_AIR or feet.is_integer()),
                    node[exact.HELD],
                    node[exact.GRANTED],
                    node[exact.STOP],
                    node[exact.HEALTH],
                    (*frames[-1].used, *[node[exact.PLACE]] * is_last_used) if frames else (),
                )
            )
        if win != exact.NO_WIN:
            return frames, "won"
        return frames, "lost" if len(frames) <= len(moves) else "playing"
