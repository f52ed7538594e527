"""Spellings as one tree of tokens, so that a decoder computes their common starts once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch


@dataclass(frozen=True)
class TokenTree:
    """A prefix tree of the spellings' tokens, whose root is the prompt that they share."""

    tokens: torch.Tensor
    depths: torch.Tensor
    ancestors: torch.Tensor
    """Shape (nodes, nodes): whether the column lies on the way to the row."""
    step_nodes: torch.Tensor
    """Shape (lists, steps): the node that predicts each token, counted from the prompt's last."""
    step_tokens: torch.Tensor
    step_counts: torch.Tensor
    """0 past the end of a list, and else 1."""
    last_nodes: torch.Tensor

    @staticmethod
    def of(spellings: Sequence[tuple[int, ...]], prompt: int, device: torch.device) -> "TokenTree":
        nodes: dict[tuple[int, ...], int] = {}
        ways = [
            [nodes.setdefault(tokens[: end + 1], len(nodes)) for end in range(len(tokens))]
            for tokens in spellings
        ]
        ancestors = np.zeros((len(nodes), len(nodes)), bool)
        steps = np.zeros((3, len(ways), max(map(len, spellings)) - prompt), np.int64)
        for row, (tokens, way) in enumerate(zip(spellings, ways, strict=True)):
            ancestors[np.ix_(way, way)] = np.tri(len(way), dtype=bool)
            before = np.subtract(way[prompt - 1 : -1], prompt - 1)
            steps[:, row, : len(before)] = before, tokens[prompt:], np.ones_like(before)
        parts = (
            [node[-1] for node in nodes],
            [len(node) - 1 for node in nodes],
            ancestors,
            *steps,
            [way[-1] - (prompt - 1) for way in ways],
        )
        return TokenTree(*(torch.as_tensor(part, device=device) for part in parts))
