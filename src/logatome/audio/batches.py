"""Features of sixteen stimuli side by side, one in each lane, and their deltas."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logatome.audio import lanes
from logatome.audio.lanes import LANES, Floats, Indices, get, if_less, interleave, put

FRAMES_AT_ONCE = 4
"""Each batch has a multiple of this many frames, so that kernels can unroll."""


@dataclass(frozen=True)
class Batches:
    """Stimuli in order of length. What a lane holds after its last frame is finite and unused."""

    frames: Floats
    """Shape (frames, values, LANES): the batches, end to end."""
    bounds: Indices
    """The first frame of each batch, and the end of the last."""
    lengths: Floats
    """Shape (batches, LANES): the frames in each lane; 0 in a spare lane."""
    places: Indices
    """For each stimulus, batch * LANES + lane."""

    @property
    def longest(self) -> int:
        """The frames of the longest batch."""
        return int(self.bounds[1])


def pack(features: Sequence[Floats]) -> Batches:
    """Batches of at least one array, each of shape (frames, values)."""
    counts = np.array([len(array) for array in features])
    width = features[0].shape[1]
    order = np.argsort(-counts, kind="stable")
    lengths = lanes.zeros(-(-len(order) // LANES))
    lengths.ravel()[: len(order)] = counts[order]
    sizes = -(-np.maximum(counts[order[::LANES]], 1) // FRAMES_AT_ONCE) * FRAMES_AT_ONCE
    bounds = np.concatenate([[0], np.cumsum(sizes)])
    starts = np.zeros(lengths.shape, np.int64)
    starts.ravel()[: len(order)] = (np.cumsum(counts) - counts)[order] * width
    slack = np.zeros((sizes[0] + LANES, width), np.float32)
    source = np.concatenate([*features, slack], dtype=np.float32).ravel()
    rows = lanes.zeros(bounds[-1] * width + LANES)
    _pack(source, starts, bounds * width, rows)
    return Batches(rows[:-LANES].reshape(-1, width, LANES), bounds, lengths, np.argsort(order))


def with_deltas(features: Sequence[Floats], orders: int = 2) -> list[Floats]:
    """Each array of shape (frames, values), with deltas and then accelerations beside it."""
    if not features:
        return []
    batches = pack(features)
    out = lanes.zeros(len(batches.frames), batches.frames.shape[1] * (orders + 1))
    _with_deltas(batches.frames, batches.bounds, batches.lengths, out)
    firsts = batches.bounds[batches.places // LANES].tolist()
    return [
        out[first : first + len(array), :, place % LANES].copy()
        for array, first, place in zip(features, firsts, batches.places.tolist(), strict=True)
    ]


@lanes.subkernel
def expand(frames: Floats, lengths: Floats, batch: int, out: Floats) -> None:
    """Copy the frames of one batch to `out`, and fill its width with deltas of rising order.

    A delta is (x[t + 1] - x[t - 1] + 2 (x[t + 2] - x[t - 2])) / 10, with the first and last
    frames repeated.
    """
    count, width = frames.shape[:2]
    length = get(lengths, batch)
    for t in range(count):
        for i in range(width):
            last = get(out, (t - 1, i)) if t else lanes.full(0)
            put(out, (t, i), if_less(t, length, get(frames, (t, i)), last))
    for first in range(0, out.shape[1] - width, width):
        for t in range(count):
            back, far_back = (t - 1 if t > 1 else 0), (t - 2 if t > 2 else 0)
            on, far_on = (t + 1 if t + 1 < count else t), (t + 2 if t + 2 < count else count - 1)
            for i in range(first, first + width):
                near = get(out, (on, i)) - get(out, (back, i))
                far = get(out, (far_on, i)) - get(out, (far_back, i))
                last = get(out, (t - 1, i + width)) if t else lanes.full(0)
                put(out, (t, i + width), if_less(t, length, lanes.fma(far, 0.2, near * 0.1), last))


@lanes.kernel
def _pack(source: Floats, starts: Indices, bounds: Indices, rows: Floats) -> None:
    for batch in range(len(starts)):
        for first in range(0, bounds[batch + 1] - bounds[batch], LANES):
            interleave(source, starts[batch], first, rows[bounds[batch] :])


@lanes.kernel
def _with_deltas(frames: Floats, bounds: Indices, lengths: Floats, out: Floats) -> None:
    for batch in range(len(lengths)):
        first, end = bounds[batch], bounds[batch + 1]
        expand(frames[first:end], lengths, batch, out[first:end])
