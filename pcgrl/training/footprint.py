"""The memory that a training will need, estimated before it begins."""

import math

from pcgrl.core import InputError
from pcgrl.engine import Task
from pcgrl.engine.batch import checked_batch
from pcgrl.engine.features import feature_shapes
from pcgrl.models.network_config import PUBLISHED
from pcgrl.models.networks import blank_network
from pcgrl.training.config.schema import TrainConfig
from pcgrl.training.sb3.algorithm import even_minibatch

MAX_TRAINING_BYTES = 8 * 2**30


def check_memory(task: Task, config: TrainConfig) -> None:
    """Raises InputError if training `task` would need more than MAX_TRAINING_BYTES."""
    checked_batch(task, config.envs)
    shapes, network = feature_shapes(task, config.network.sight), config.network
    weights = sum(tensor.nbytes for tensor in blank_network(task, network).parameters())
    observation = sum(math.prod(shape) for shape in shapes.values())
    places = math.prod(shapes["map"][:2]) if network.map.kind == "conv" else 1
    units = places * network.width * (network.depth + 1) * (1 if network.shared else 2)
    if network.middleware == PUBLISHED:  # the channels of all its layers, for each cell seen
        units = places * (32 if task.representation.has_cursor else 512)
    at_once = max(config.envs * config.agents, even_minibatch(config))
    needed = 8 * weights + 2 * config.rollout_steps * observation
    needed += 16 * at_once * (units + observation)
    if needed > MAX_TRAINING_BYTES:
        raise InputError(
            f"these settings need about {needed / 2**30:.0f} GiB, and the limit is "
            f"{MAX_TRAINING_BYTES // 2**30}: lower envs, ppo.batch_size or network.width"
        )
