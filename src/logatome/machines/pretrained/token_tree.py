"""Spellings as a tree of tokens, so that a decoder computes their common starts once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

Spelling = tuple[int, ...]
"""The tokens of one way to write a word."""


@dataclass(frozen=True)
class TokenTree:
    """A prefix tree of spellings that start with the same prompt. Each node is one input of the
    decoder. From the prompt's last node on, a node's output is a *prediction* of the next token."""

    tokens: torch.Tensor
    """Shape (nodes,), with the prompt's first."""
    depths: torch.Tensor
    """Shape (nodes,): each token's position in its spelling."""
    ancestors: torch.Tensor
    """Shape (nodes, nodes): whether the column is the row itself or lies on the way to it."""
    step_tokens: torch.Tensor
    """Shape (spellings, steps): the tokens after the prompt, padded to the longest spelling."""
    step_predictions: torch.Tensor
    """Shape (spellings, steps): the number of the prediction that precedes each of them."""
    is_step: torch.Tensor
    """Shape (spellings, steps): 0 for padding, and else 1."""
    last_predictions: torch.Tensor
    """Shape (spellings,): the number of the prediction that follows the last token."""

    @staticmethod
    def of(spellings: Sequence[Spelling], prompt_length: int, device: torch.device) -> "TokenTree":
        """The tree of these spellings, each of which includes the prompt."""
        nodes: dict[Spelling, int] = {}
        paths = [[nodes.setdefault(start, len(nodes)) for start in _starts(s)] for s in spellings]
        ancestors = np.zeros((len(nodes), len(nodes)), bool)
        steps = np.zeros((3, len(paths), max(map(len, spellings)) - prompt_length), np.int64)
        first = prompt_length - 1  # the node of the first prediction
        for row, (tokens, path) in enumerate(zip(spellings, paths, strict=True)):
            ancestors[np.ix_(path, path)] = np.tri(len(path), dtype=bool)
            before = np.subtract(path[first:-1], first)
            steps[:, row, : len(before)] = tokens[prompt_length:], before, np.ones_like(before)
        parts = (
            [node[-1] for node in nodes],
            [len(node) - 1 for node in nodes],
            ancestors,
            *steps,
            [path[-1] - first for path in paths],
        )
        return TokenTree(*(torch.as_tensor(part, device=device) for part in parts))


def in_branches(spellings: Sequence[Spelling], nodes: int) -> list[list[int]]:
    """The positions of the spellings, in groups that start alike and so make small trees.

    A group is closed once its tree has so many `nodes` besides those of its first spelling.
    """
    groups: list[list[int]] = []
    starts: set[Spelling] = set()
    for position in sorted(range(len(spellings)), key=spellings.__getitem__):
        if not groups or len(starts) >= len(spellings[groups[-1][0]]) + nodes:
            groups.append([])
            starts.clear()
        groups[-1].append(position)
        starts.update(_starts(spellings[position]))
    return groups


def _starts(tokens: Spelling) -> list[Spelling]:
    return [tokens[: last + 1] for last in range(len(tokens))]
