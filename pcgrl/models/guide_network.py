"""A guide's network: the usual trunk, and the layers that score an edit from its cells."""

from collections.abc import Mapping

import numpy as np

from pcgrl.core.arrays import Singles
from pcgrl.kernels.matmul import aligned
from pcgrl.models.compiled_network import CompiledNetwork
from pcgrl.models.network_config import NetworkConfig
from pcgrl.problems.guiding.guide import Guidance, Head
from pcgrl.problems.guiding.inputs import NUMBERS, PLANES, TRAITS

Arrays = Mapping[str, Singles]

TRUNK = NetworkConfig(width=16, depth=3, dilations=[1, 2, 4])
# What it foretells of a try: the logits of its gain and of its being kept, and the log of its cost
GAIN, KEPT, COST = range(3)
_UNITS = 32
_PROMISE = 1.0, 0.0, -1.0  # by those three: an edit is chosen by its gain for its cost
_HABITS = 0.3, 4.0, 0.25, 6.0, 0.5, 0.0, 0.0  # as in `Guide.habits`


def weight_shapes(trunk: NetworkConfig = TRUNK) -> dict[str, tuple[int, ...]]:
    """Returns the shape of each weight, by its name."""
    width = trunk.width
    layers: dict[str, tuple[int, ...]] = {
        "trunks.0.embedders.map": (width, PLANES + TRAITS, 3, 3),
        "trunks.0.middleware.context": (width, width + NUMBERS),
        **{f"trunks.0.middleware.layers.{k}": (width, width, 3, 3) for k in range(trunk.depth)},
        "policy": (width, width),
        "tiles": (width, 2 * TRAITS),
        "hidden": (_UNITS, 2 * width),
        "outcome": (COST + 1, _UNITS),
        "hope": (1, width),
    }
    shapes = {f"{name}.weight": shape for name, shape in layers.items()}
    return shapes | {f"{name}.bias": shape[:1] for name, shape in layers.items()}


def guidance_of(weights: Arrays, trunk: NetworkConfig = TRUNK) -> Guidance:
    """Returns `weights` in the form in which a search uses them."""

    def layer(name: str) -> Singles:
        joined = np.vstack([weights[f"{name}.weight"].T, weights[f"{name}.bias"]])
        (table := aligned(joined.shape))[:] = joined
        return table

    score = np.float32(_PROMISE) @ weights["outcome.weight"]
    head = Head(layer("tiles"), layer("hidden"), score, layer("hope")[:, 0].copy())
    dilations = tuple(trunk.layer_dilations)
    return Guidance(CompiledNetwork(trunk, weights).weights, dilations, head, np.array(_HABITS))
