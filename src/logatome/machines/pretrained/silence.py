"""The silence that fills the rest of Whisper's window, as one attention layer sees it.

Its 1,500 frames are much alike. So a few dozen, each counted as often as the frames that it stands
for, draw nearly the same attention and give nearly the same values.
"""

from functools import cached_property
from typing import NamedTuple

import torch
from torch.nn.functional import pad

_GROUPS = 64
_K_MEANS_PASSES = 4


class Frames(NamedTuple):
    """The keys and values to which a layer attends, of shape (sounds, heads, frames, size)."""

    keys: torch.Tensor
    values: torch.Tensor
    log_counts: torch.Tensor | None = None
    """Shape (1, heads, 1, frames): the log of how many frames each stands for, if not just one."""

    def followed_by(self, silence: "Frames") -> "Frames":
        """These frames of each sound, and then those of the one `silence`."""
        sounds, _, frames, _ = self.keys.shape
        return Frames(
            torch.cat([self.keys, silence.keys.expand(sounds, -1, -1, -1)], dim=2),
            torch.cat([self.values, silence.values.expand(sounds, -1, -1, -1)], dim=2),
            None if silence.log_counts is None else pad(silence.log_counts, (frames, 0)),
        )


class Silence:
    """A layer's keys and values in a silent window, with some of the queries that it makes."""

    def __init__(self, queries: torch.Tensor, keys: torch.Tensor, values: torch.Tensor) -> None:
        self._keys, self._values, self._moments = keys, values, queries.mT @ queries

    def after(self, frames: int, *, exact: bool) -> Frames:
        """What follows the first `frames`: every frame if `exact`, or the means of groups."""
        keys, values = self._keys[:, :, frames:], self._values[:, :, frames:]
        if exact or keys.shape[2] <= _GROUPS:
            return Frames(keys, values)
        groups = self._groups[:, :, frames:]
        counts = _sums(torch.ones_like(keys[..., :1]), groups)
        return Frames(_means(keys, groups), _means(values, groups), counts.log().mT)

    @cached_property
    def _groups(self) -> torch.Tensor:
        """Each frame's group in each head, by k-means. The distance between two keys is the
        squared difference of their products with a query, summed over the queries."""
        keys = (self._keys - self._keys.mean(2, keepdim=True)).cpu()
        centres = keys[:, :, torch.linspace(0, keys.shape[2] - 1, _GROUPS).long()]
        for _ in range(_K_MEANS_PASSES):
            weighted = centres @ self._moments.cpu()
            nearness = keys @ weighted.mT - (centres * weighted).sum(3)[:, :, None] / 2
            groups = nearness.max(3, keepdim=True).indices
            centres = _means(keys, groups)
        return groups


def _sums(x: torch.Tensor, groups: torch.Tensor) -> torch.Tensor:
    """Each group's sum, made on the CPU: a GPU adds in an order that changes from run to run."""
    sums = torch.zeros((*x.shape[:2], _GROUPS, x.shape[3]))
    return sums.scatter_add_(2, groups.expand(x.shape), x.cpu()).to(x.device)


def _means(x: torch.Tensor, groups: torch.Tensor) -> torch.Tensor:
    return _sums(x, groups) / _sums(torch.ones_like(x[..., :1]), groups).clamp_min(1)
