"""The part of loading, running and saving a model that needs torch."""

from collections.abc import Mapping
from typing import Any

import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor

from pcgrl.core.arrays import Singles
from pcgrl.engine import Task
from pcgrl.engine.features import Features
from pcgrl.models.description import weights_do_not_fit
from pcgrl.models.network_config import NetworkConfig
from pcgrl.models.networks import AnyNetwork, blank_network


def portable(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Returns copies that safetensors takes: on the CPU, contiguous, and sharing no memory."""
    return {name: tensor.cpu().contiguous().clone() for name, tensor in tensors.items()}


def as_bytes(tensors: Mapping[str, Tensor]) -> bytes:
    """Returns the content of a safetensors file."""
    return safetensors.torch.save(portable(tensors))


def as_tensors(arrays: Mapping[str, NDArray[Any]]) -> dict[str, Tensor]:
    """Returns a copy of each array."""
    return {name: torch.tensor(array) for name, array in arrays.items()}


def weight_bytes(task: Task, config: NetworkConfig) -> int:
    """Returns the size of the weights of the network that `config` describes."""
    return sum(tensor.nbytes for tensor in blank_network(task, config).state_dict().values())


def network_of(
    task: Task, config: NetworkConfig, tensors: Mapping[str, Tensor], where: object
) -> AnyNetwork:
    """Returns the network for `task` with these weights. Raises InputError if they do not fit."""
    network = blank_network(task, config)
    expected = network.state_dict()
    found, wanted = ({k: (v.shape, v.dtype) for k, v in t.items()} for t in (tensors, expected))
    if found != wanted:
        raise weights_do_not_fit(where)
    network.load_state_dict(tensors, assign=True)
    return network.eval()


def run_network(
    network: AnyNetwork, features: Features, memory: Singles | None
) -> tuple[Singles, Singles | None]:
    """Returns the logits and the next memory."""
    device = next(network.parameters()).device
    with torch.inference_mode():
        inputs = {name: torch.as_tensor(part, device=device) for name, part in features.items()}
        before = None if memory is None else torch.as_tensor(memory, device=device)
        logits, _, after = network(inputs, before)
    return logits.cpu().numpy(), None if after is None else after.cpu().numpy()
