"""From a score for every edit in the level to the actions of a narrow or turtle cursor."""

import torch
from torch import Tensor, nn

from pcgrl.models.network_config import MASKED_LOGIT


class CursorHead(nn.Module):
    """Placing a tile competes with the best edit elsewhere: waiting for it, or a step towards it.

    Two numbers are learnt: how sharply scores count, and what a wait or a step costs.
    """

    def __init__(self, steers_cursor: bool) -> None:
        super().__init__()
        self._steers = steers_cursor
        self.sharpness = nn.Parameter(torch.tensor([3.0 if steers_cursor else 2.0]))
        self.delay = nn.Parameter(torch.tensor([0.5 if steers_cursor else 6.0]))

    def forward(self, scores: Tensor, placeable: Tensor, cursor_cell: Tensor) -> Tensor:
        """Returns logits from `scores[i, y, x, tile]` and the one-hot `cursor_cell[i, y, x]`."""
        at = cursor_cell.float()
        scores = self.sharpness * scores
        here = (scores * at[..., None]).sum(dim=(1, 2))
        best = torch.where(placeable.bool(), scores, MASKED_LOGIT).amax(dim=3)
        if not self._steers:
            return torch.cat([best.amax(dim=(1, 2))[:, None] - self.delay, here], dim=1)
        across, down = _offsets(at.sum(dim=1))[:, None], _offsets(at.sum(dim=2))[:, :, None]
        best = best - self.delay * (across.abs() + down.abs())
        ways = [
            torch.where(lies, best, MASKED_LOGIT / 2).amax(dim=(1, 2))
            for lies in (across < 0, across > 0, down < 0, down > 0)
        ]
        return torch.cat([torch.stack(ways, dim=1), here], dim=1)


def _offsets(one_hot: Tensor) -> Tensor:
    """Each column's number, counted from the one that is set."""
    numbers = torch.ones_like(one_hot).cumsum(dim=1)
    return numbers - (numbers * one_hot).sum(dim=1, keepdim=True)
