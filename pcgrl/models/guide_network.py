"""A guide's network: the usual trunk, and the layers that score an edit from its cells."""

from collections.abc import Mapping

import numpy as np

from pcgrl.core.arrays import Singles
from pcgrl.kernels.matmul import aligned
from pcgrl.models.compiled_network import CompiledNetwork
from pcgrl.models.network_config import NetworkConfig
from pcgrl.problems.guiding import guide as g
from pcgrl.problems.guiding.guide import Guidance, Head
from pcgrl.problems.guiding.inputs import NUMBERS, PLANES, TRAITS

Arrays = Mapping[str, Singles]

WIDTH, _DILATIONS = 16, (1, 2, 4)  # at twice the width, a look costs more than most calls
_UNITS = 32  # in the hidden layer of its head
TRUNK = NetworkConfig(width=WIDTH, depth=len(_DILATIONS), dilations=list(_DILATIONS))
# What it foretells of a try: the logits of its gain and of its being kept, and the log of its cost
GAIN, KEPT, COST = range(3)
_PROMISE = 1.0, 0.0, -1.0  # by those three: an edit is chosen by its gain for its cost
_HABITS = {
    g.TEMPERATURE: 0.4,  # of the choice among candidates
    g.CHOICE: 6.0,  # candidates for a try, per (its work) / (cells + 200)
    g.REFILL: 0.3,  # the share of those that are added for a further try at the same level
    g.LOOK_COST: 8.0,  # work for each cell, after which a level that has changed is looked at again
    g.PATIENCE: 0.08,  # as a share of search's, with a first start of the usual worth
    g.TRUST: 3.0,  # and how steeply that follows its worth
    g.DRIFT: 1.0,  # the chance of keeping an edit that gains nothing
    g.SIFTED: 3,  # random moves, of which the best is a candidate. With more, all are alike
    g.UNGUIDED: 0.1,  # the share of tries that are drawn as by plain search
    g.IS_PRACTICE: 0,  # 1: it starts afresh where it would finish a level
}


def weight_shapes() -> dict[str, tuple[int, ...]]:
    """Returns the shape of each weight, by its name."""
    layers: dict[str, tuple[int, ...]] = {
        "trunks.0.embedders.map": (WIDTH, PLANES + TRAITS, 3, 3),
        "trunks.0.middleware.context": (WIDTH, WIDTH + NUMBERS),
        **{f"trunks.0.middleware.layers.{k}": (WIDTH, WIDTH, 3, 3) for k in range(len(_DILATIONS))},
        "policy": (WIDTH, WIDTH),
        "tiles": (WIDTH, 2 * TRAITS),
        "hidden": (_UNITS, 2 * WIDTH),
        "outcome": (COST + 1, _UNITS),
        "hope": (1, WIDTH),
    }
    shapes = {f"{name}.weight": shape for name, shape in layers.items()}
    return shapes | {f"{name}.bias": shape[:1] for name, shape in layers.items()}


def guidance_of(weights: Arrays) -> Guidance:
    """Returns `weights` in the form in which a search uses them."""

    def layer(name: str) -> Singles:
        joined = np.vstack([weights[f"{name}.weight"].T, weights[f"{name}.bias"]])
        (table := aligned(joined.shape))[:] = joined
        return table

    score = np.array(_PROMISE, np.float32) @ weights["outcome.weight"]
    head = Head(layer("tiles"), layer("hidden"), score, layer("hope")[:, 0].copy())
    habits = np.array([_HABITS[k] for k in range(g.HABITS)])
    return Guidance(CompiledNetwork(TRUNK, weights).weights, _DILATIONS, head, habits)
