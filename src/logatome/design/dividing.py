"""Dividing items into parts so that every group of items is spread as evenly as it can be.

Groups come as two *nestings*. A nesting is an integer array with a row for each item: its first
column sorts the items into groups, its second sorts each of those into subgroups, and so on. For
any two nestings there is a division in which every group of both has counts in the parts that
differ by at most one. The exact shares are a fractional flow down one nesting and up the other,
and a flow between whole-numbered bounds can always be made whole. This generalises de Werra's
balanced edge colourings of bipartite graphs.
"""

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]


def divide(first: Integers, second: Integers, parts: int, rng: np.random.Generator) -> Integers:
    """Divide items at random into `parts` parts, so that each group of the two nestings is spread
    evenly over them. Returns the part of each item, from 0."""
    lowest = np.zeros(len(first), dtype=np.int64)
    among = np.full(len(first), parts)
    while (among > 1).any():
        half = among // 2
        lower = _take(lowest, first, second, half, among, rng)
        lowest = np.where(lower, lowest, lowest + half)
        among = np.where(lower, half, among - half)
    return rng.permutation(parts)[lowest]


def sample(first: Integers, second: Integers, size: int, rng: np.random.Generator) -> Integers:
    """Draw `size` items (all, if there are fewer), with each group of the two nestings in
    proportion. Returns their positions."""
    ones = np.ones(len(first), dtype=np.int64)
    share, whole = ones * min(size, len(first)), ones * len(first)
    return np.flatnonzero(_take(ones, first, second, share, whole, rng))


def _groups(outer: Integers, labels: Integers) -> tuple[Integers, Integers, Integers]:
    """Group the items by their pair of `outer` and `labels`. Returns one item of each group, the
    group of each item, and the size of each group."""
    pairs = outer * (labels.max() + 1) + labels
    return np.unique(pairs, return_index=True, return_inverse=True, return_counts=True)[1:]


def _take(
    pool: Integers,
    first: Integers,
    second: Integers,
    share: Integers,
    whole: Integers,
    rng: np.random.Generator,
) -> NDArray[np.bool_]:
    """Choose the fraction `share / whole` of the items in each pool, and of each group of the two
    nestings within it. Returns a mask of the chosen items."""
    edges = []  # tails, heads, an item that passes through, and how many do
    roots, leaves, nodes = [], [], 0
    for nesting, downwards in ((first, True), (second, False)):
        pooled, node, pool_sizes = _groups(np.zeros_like(pool), pool)
        node, nodes = node + nodes, nodes + len(pooled)
        roots.append(node[pooled])
        for labels in nesting.T:
            item, child, sizes = _groups(node, labels)
            child, nodes = child + nodes, nodes + len(item)
            ends = (node[item], child[item])
            edges.append((*(ends if downwards else ends[::-1]), item, sizes))
            node = child
        leaves.append(node)
    edges.append((roots[1], roots[0], pooled, pool_sizes))
    item, cell, sizes = _groups(*leaves)
    edges.append((leaves[0][item], leaves[1][item], item, sizes))

    tails, heads, items, counts = (np.concatenate(column) for column in zip(*edges, strict=True))
    least, fraction = np.divmod(counts * share[items], whole[items])
    shuffled = rng.permutation(nodes)  # the order of the nodes decides among equally good flows
    flow = _whole_flow(shuffled[tails], shuffled[heads], least, fraction > 0, nodes)

    order = np.lexsort((rng.random(len(cell)), cell))
    rank = np.empty_like(cell)
    rank[order] = np.arange(len(cell)) - (np.cumsum(sizes) - sizes)[cell[order]]
    return rank < flow[-len(sizes) :][cell]


def _whole_flow(
    tails: Integers, heads: Integers, least: Integers, may_rise: NDArray[np.bool_], nodes: int
) -> Integers:
    """Find a whole-numbered flow on a graph's edges in which each node passes on all that it gets.
    Each edge carries `least`, or one more where `may_rise` allows it."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_flow

    excess = (np.bincount(heads, least, nodes) - np.bincount(tails, least, nodes)).astype(np.int64)
    source, sink, each = nodes, nodes + 1, np.arange(nodes)
    capacity = np.concatenate([may_rise, np.abs(excess)]).astype(np.int32)
    rows = np.concatenate([tails, np.where(excess > 0, source, each)]).astype(np.int32)
    columns = np.concatenate([heads, np.where(excess > 0, each, sink)]).astype(np.int32)
    graph = csr_array((capacity, (rows, columns)), shape=(nodes + 2, nodes + 2))
    graph.eliminate_zeros()
    return least + maximum_flow(graph, source, sink).flow[tails, heads]
