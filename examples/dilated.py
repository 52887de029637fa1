"""A torch module as the middle of our network: convolutions that see farther at each layer.

pcgrl train maze --set network.middleware=examples/dilated.py:Dilated --out runs/dilated
pcgrl evaluate runs/dilated --part examples/dilated.py
"""

from torch import nn


class Dilated(nn.Module):
    """Takes `[level, width, y, x]`, and returns the same shape."""

    def __init__(self, width, depth):
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Conv2d(width, width, 3, padding=2**layer, dilation=2**layer)
            for layer in range(depth)
        )

    def forward(self, cells):
        for layer in self.layers:
            cells = cells + layer(cells).relu()
        return cells
