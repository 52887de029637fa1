"""A guide's trunk with gradients: in our own kernels on a CPU, and in torch's layers elsewhere.

Both take levels of several sizes. They return the network's view of some of their cells, as
`[cell, channel]`, and each level's means.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pcgrl.core.arrays import PLANE_ON, Bytes, Ints, Singles
from pcgrl.models.compiled_network import CompiledNetwork
from pcgrl.models.guide_network import TRUNK

_ITS_LAYERS = "trunks.", "policy."


class Looks(NamedTuple):
    """Levels of one size, and the cells of them that are wanted."""

    maps: Bytes
    numbers: Singles
    owners: Ints  # [cell]: its level
    cells: Ints


def by_own_kernels(weights: Mapping[str, Tensor], batch: Sequence[Looks]) -> tuple[Tensor, Tensor]:
    """Runs the trunk on the CPU."""
    own = {name: each for name, each in weights.items() if name.startswith(_ITS_LAYERS)}
    found: tuple[Tensor, Tensor] = _Compiled.apply(batch, list(own), *own.values())  # type: ignore[no-untyped-call]
    return found


class _Compiled(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, batch: Sequence[Looks], names: list[str], *weights: Tensor
    ) -> tuple[Tensor, Tensor]:
        arrays = {name: each.detach().numpy() for name, each in zip(names, weights, strict=True)}
        network, passes, cells = CompiledNetwork(TRUNK, arrays), [], []
        for looks in batch:
            done = network.forward({"map": looks.maps, "metrics": looks.numbers}, learns=True)
            rows = looks.owners * looks.maps[0, ..., 0].size + looks.cells
            cells.append(done.scores.reshape(-1, done.scores.shape[3])[rows])
            passes.append((done, torch.from_numpy(rows)))
        ctx.done, means = (network, names, passes), [done.means for done, _ in passes]
        return torch.from_numpy(np.concatenate(cells)), torch.from_numpy(np.concatenate(means))

    @staticmethod
    def backward(ctx: Any, *given: Tensor) -> tuple[Tensor | None, ...]:
        (network, names, passes), found = ctx.done, []
        by_cells = torch.split(given[0], [len(rows) for _, rows in passes])
        by_means = torch.split(given[1], [len(done.means) for done, _ in passes])
        for (done, rows), cells, means in zip(passes, by_cells, by_means, strict=True):
            torch.from_numpy(done.scores).flatten(0, 2).zero_().index_add_(0, rows, cells)
            found.append(network.gradients(done, done.scores, means.numpy()))
        totals = (np.ascontiguousarray(sum(each[name] for each in found)) for name in names)
        return None, None, *map(torch.from_numpy, totals)


def by_torch(weights: Mapping[str, Tensor], batch: Sequence[Looks]) -> tuple[Tensor, Tensor]:
    """Runs the trunk on the weights' device, with all the levels padded to one size."""
    device, shapes = weights["policy.bias"].device, np.array([each.maps.shape for each in batch])
    (height, width, planes), first, rows = shapes[:, 1:].max(axis=0), 0, []
    padded = np.zeros((shapes[:, 0].sum(), height, width, planes), np.uint8)
    is_level = np.zeros((len(padded), 1, height, width), bool)
    for looks, (count, high, wide, _) in zip(batch, shapes.tolist(), strict=True):
        padded[first : first + count, :high, :wide] = looks.maps
        is_level[first : first + count, :, :high, :wide] = True
        y, x = np.divmod(looks.cells, wide)
        rows.append(((first + looks.owners) * height + y) * width + x)
        first += count
    given = padded, is_level, np.concatenate([each.numbers for each in batch]), np.concatenate(rows)
    maps, inside, numbers, wanted = (torch.as_tensor(each, device=device) for each in given)
    area = inside.sum(dim=(2, 3))

    def part(name: str) -> tuple[Tensor, Tensor]:
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    def convolved(name: str, cells: Tensor, step: int) -> Tensor:
        sums = functional.conv2d(cells, *part(f"trunks.0.{name}"), padding=step, dilation=step)
        return sums.relu() * inside

    cells = convolved("embedders.map", maps.permute(0, 3, 1, 2) / PLANE_ON, 1)
    summary = torch.cat([cells.sum(dim=(2, 3)) / area, numbers], dim=1)
    told = functional.linear(summary, *part("trunks.0.middleware.context"))
    cells = cells + told[:, :, None, None] * inside
    for k, step in enumerate(TRUNK.layer_dilations):
        cells = cells + convolved(f"middleware.layers.{k}", cells, step)
    chosen = cells.permute(0, 2, 3, 1).flatten(0, 2).index_select(0, wanted)
    return functional.linear(chosen, *part("policy")), cells.sum(dim=(2, 3)) / area
