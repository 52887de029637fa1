"""Policies that need no training, to compare trained ones with."""

from collections.abc import Hashable, Iterable

import numpy as np

from pcgrl.core.arrays import Floats, Ints
from pcgrl.engine import Engine
from pcgrl.engine.placement import useful_actions


class RandomPolicy:
    """Any useful action, with equal chance."""

    needs_analysis = False

    def action_weights(self, engine: Engine, agents: Ints) -> Floats:
        return useful_actions(engine, agents).astype(np.float64)

    def forget(self, agent_ids: Iterable[Hashable]) -> None:
        """It remembers nothing."""
