"""The inner loops: one left-to-right chain against sixteen stimuli at once.

Logarithms are to base 2. A chain's nodes emit through states, and state s owns the Gaussians from
`owned[s]` to `owned[s + 1]`. Where `optional` is 1, the first and last nodes may be passed over.
"""

from typing import Any

from logatome.audio._simd.batches import FRAMES_AT_ONCE
from logatome.audio._simd.lanes import (
    Floats,
    Indices,
    any_above,
    exp2,
    fma,
    full,
    get,
    if_less,
    kernel,
    log2,
    maximum,
    put,
    subkernel,
)

IMPOSSIBLE = -1e30
"""Stands for the logarithm of 0, since infinities would make NaNs."""

_NEGLIGIBLE = 1e-4


@subkernel
def _emit(
    x: Floats,
    longest: int,
    margins: Indices,
    owned: Indices,
    scalings: Floats,
    log_constants: Floats,
    parts: Floats,
    emitted: Floats,
) -> None:
    """The log density at each frame of each state, and of each weighted Gaussian (`parts`).

    `parts` may be shorter than `x`, and is then overwritten as the frames go by. Frames at which
    no path of any stimulus can be in a state are not computed.
    """
    for t in range(0, len(x), FRAMES_AT_ONCE):
        row = t % len(parts)
        for s in range(len(margins)):
            if t + FRAMES_AT_ONCE <= margins[s, 0] or t >= longest - margins[s, 1]:
                for u in range(FRAMES_AT_ONCE):
                    put(emitted, (t + u, s), 0.0)
                continue
            for g in range(owned[s], owned[s + 1]):
                a = b = c = d = full(-log_constants[g])
                for i in range(x.shape[1]):
                    scale, shift = full(scalings[g, i, 0]), full(scalings[g, i, 1])
                    z = fma(get(x, (t, i)), scale, shift)
                    a = fma(z, z, a)
                    z = fma(get(x, (t + 1, i)), scale, shift)
                    b = fma(z, z, b)
                    z = fma(get(x, (t + 2, i)), scale, shift)
                    c = fma(z, z, c)
                    z = fma(get(x, (t + 3, i)), scale, shift)
                    d = fma(z, z, d)
                put(parts, (row, g), 0 - a)
                put(parts, (row + 1, g), 0 - b)
                put(parts, (row + 2, g), 0 - c)
                put(parts, (row + 3, g), 0 - d)
            for u in range(FRAMES_AT_ONCE):
                best = get(parts, (row + u, owned[s]))
                if owned[s + 1] - owned[s] > 1:
                    for g in range(owned[s] + 1, owned[s + 1]):
                        best = maximum(best, get(parts, (row + u, g)))
                    total = full(0)
                    for g in range(owned[s], owned[s + 1]):
                        total += exp2(get(parts, (row + u, g)) - best)
                    best += log2(total)
                put(emitted, (t + u, s), best)


@subkernel
def _forward(
    emitted: Floats,
    lengths: Floats,
    batch: int,
    nodes: Indices,
    moves: Floats,
    optional: int,
    best_only: bool,
    alpha: Floats,
    stayed: Floats,
) -> None:
    """The forward pass. `alpha` gets each stimulus's log probability of ending in each node.

    With `best_only` that is of the best path. Otherwise it is of all paths, and `stayed` gets the
    probability that a path in a node at a frame was there at the frame before.
    """
    length = get(lengths, batch)
    for n in range(len(nodes)):
        first = if_less(0, length, get(emitted, (0, nodes[n])), IMPOSSIBLE)
        put(alpha, n, first if n <= optional else full(IMPOSSIBLE))
    for t in range(1, len(emitted)):
        enter = full(IMPOSSIBLE)
        for n in range(len(nodes)):
            before = get(alpha, n)
            stay = before + moves[n, 0]
            here = maximum(stay, enter)
            if not best_only:
                lesser = exp2(if_less(stay, enter, stay, enter) - here)
                here += log2(1 + lesser)
                share = if_less(stay, enter, lesser, 1) / (1 + lesser)
                put(stayed, (t, n), if_less(t, length, share, 1))
            put(alpha, n, if_less(t, length, here + get(emitted, (t, nodes[n])), before))
            enter = before + moves[n, 1]
    for n in range(len(nodes)):
        may_end = n >= len(nodes) - 1 - optional
        put(alpha, n, get(alpha, n) + moves[n, 1] if may_end else full(IMPOSSIBLE))


@subkernel
def _backward(
    lengths: Floats,
    batch: int,
    nodes: Indices,
    stayed: Floats,
    share: Floats,
    occupied: Floats,
    visits: Floats,
) -> None:
    """The backward pass of Baum-Welch. From the `share` of each stimulus's paths that end in each
    node, fill `occupied` with each state's probability at each frame, and add to `visits` how often
    each state is entered."""
    length = get(lengths, batch)
    for t in range(len(occupied) - 1, -1, -1):
        for s in range(occupied.shape[1]):
            put(occupied, (t, s), 0.0)
        moved = full(0)
        for n in range(len(nodes) - 1, -1, -1):
            here, s = get(share, n), nodes[n]
            put(occupied, (t, s), get(occupied, (t, s)) + if_less(t, length, here, 0))
            stay = here * get(stayed, (t, n)) if t else full(0)
            before = stay + moved
            put(share, n, if_less(before, 1e-12, 0, before))  # subnormal numbers are slow
            moved = here - stay
            put(visits, s, get(visits, s) + moved)


@subkernel
def _add(moments: tuple[Any, Any], weight: Any, x: Any) -> tuple[Any, Any]:
    """The weighted sums of x and of x squared, with one more frame's lanes."""
    weighted = weight * x
    return moments[0] + weighted, fma(weighted, x, moments[1])


@subkernel
def _accumulate(
    x: Floats, owned: Indices, parts: Floats, emitted: Floats, occupied: Floats, sums: Floats
) -> None:
    """Add the frames `x` to each Gaussian's sums of x, x squared and 1, weighted by the probability
    that the Gaussian emitted the frame."""
    width = x.shape[1]
    for s in range(len(owned) - 1):
        for t in range(0, len(x), FRAMES_AT_ONCE):
            at_a, at_b = get(occupied, (t, s)), get(occupied, (t + 1, s))
            at_c, at_d = get(occupied, (t + 2, s)), get(occupied, (t + 3, s))
            if not any_above(at_a + at_b + at_c + at_d, _NEGLIGIBLE):
                continue
            for g in range(owned[s], owned[s + 1]):
                a = at_a * exp2(get(parts, (t, g)) - get(emitted, (t, s)))
                b = at_b * exp2(get(parts, (t + 1, g)) - get(emitted, (t + 1, s)))
                c = at_c * exp2(get(parts, (t + 2, g)) - get(emitted, (t + 2, s)))
                d = at_d * exp2(get(parts, (t + 3, g)) - get(emitted, (t + 3, s)))
                if not any_above(a + b + c + d, _NEGLIGIBLE):
                    continue
                put(sums, (g, 2 * width), get(sums, (g, 2 * width)) + (a + b + c + d))
                for i in range(width):
                    # One frame after another, or AVX2 and Arm would run out of registers.
                    moments = get(sums, (g, 2 * i)), get(sums, (g, 2 * i + 1))
                    moments = _add(moments, a, get(x, (t, i)))
                    moments = _add(moments, b, get(x, (t + 1, i)))
                    moments = _add(moments, c, get(x, (t + 2, i)))
                    moments = _add(moments, d, get(x, (t + 3, i)))
                    put(sums, (g, 2 * i), moments[0])
                    put(sums, (g, 2 * i + 1), moments[1])


@kernel
def run_chain(
    frames: Floats,
    bounds: Indices,
    lengths: Floats,
    nodes: Indices,
    moves: Floats,
    optional: int,
    margins: Indices,
    owned: Indices,
    scalings: Floats,
    log_constants: Floats,
    training: bool,
    weights: Floats,
    parts: Floats,
    emitted: Floats,
    alpha: Floats,
    stayed: Floats,
    occupied: Floats,
    scores: Floats,
    sums: Floats,
    visits: Floats,
) -> None:
    """Score batches by the best path, or, in `training`, gather statistics over all paths.

    `moves` holds the log probabilities of staying in each node and of leaving it. A Gaussian's
    log density is `log_constant - sum((x * scale + shift) ** 2)`, with scale and shift in
    `scalings`. `margins` are the chain's, and the first lane of each batch must be its longest.
    """
    for batch in range(len(lengths)):
        x = frames[bounds[batch] : bounds[batch + 1]]
        _emit(x, int(lengths[batch, 0]), margins, owned, scalings, log_constants, parts, emitted)
        _forward(
            emitted[: len(x)], lengths, batch, nodes, moves, optional, not training, alpha, stayed
        )
        score = maximum(get(alpha, len(nodes) - 1), get(alpha, len(nodes) - 1 - optional))
        put(scores, batch, score)
        if training:
            total = full(0)
            for n in range(len(nodes)):
                put(alpha, n, exp2(get(alpha, n) - score))
                total += get(alpha, n)
            weight = if_less(score, IMPOSSIBLE / 2, 0, get(weights, batch) / total)
            for n in range(len(nodes)):
                put(alpha, n, weight * get(alpha, n))
            _backward(lengths, batch, nodes, stayed, alpha, occupied[: len(x)], visits)
            _accumulate(x, owned, parts, emitted, occupied, sums)
