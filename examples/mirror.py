"""A new representation, which makes each edit on both sides of the level.

pcgrl train maze -r examples/mirror.py:Mirror --time 1m --out runs/mirror
pcgrl evaluate runs/mirror --part examples/mirror.py
"""

from dataclasses import dataclass

from pcgrl.representations.wide import Wide


@dataclass(frozen=True)
class Mirror(Wide):
    """An action is wide's (x, y, tile), so it keeps wide's masks and its network."""

    edits_per_step = 2

    upside_down: bool = False  # an option: --set options.upside_down=true

    def act(self, size, actions, rows, cursors, streams, edits):
        edits[rows, 0] = edits[rows, 1] = actions
        axis = int(self.upside_down)
        edits[rows, 1, axis] = size[axis] - 1 - actions[:, axis]
