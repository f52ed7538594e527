"""Recordings of the wrong word, found by a recogniser's scores or by people's answers."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from logatome.corpus.faults import Flag
from logatome.corpus.faults.expectation import (
    Densities,
    Matrix,
    group_effects,
    group_sums,
    robust_sd,
)
from logatome.corpus.faults.measures import Measures, word_shapes
from logatome.corpus.model import Recording, codes
from logatome.corpus.words import Word

LOG_ODDS = 11.0
"""The log odds of another word against its own from which a recording is flagged: 60,000 to 1."""
AGREEING = 0.85
"""The share of people's answers that must name one and the same other word."""
_AUDIBLE = 0.8  # the least accuracy of people in a condition whose answers are used


def by_scores(
    recordings: Sequence[Recording],
    measures: Measures,
    scores: Matrix,
    alternatives: Sequence[Word],
) -> dict[str, Flag]:
    """Flag recordings whose scores look like another word's, as this talker says it.

    `scores`, of shape (recordings, alternatives), are from a recogniser that was not trained on the
    talker. Being misrecognised is not enough: an accent misleads it in the same way in every take.
    """
    size, number = len(alternatives), {word.id: i for i, word in enumerate(alternatives)}
    words = np.array([number[recording.word] for recording in recordings])
    talkers = codes(recording.talker for recording in recordings)
    behind = (scores.max(axis=1, keepdims=True) - scores) / measures["active_s"][:, None]
    finite = np.isfinite(behind)
    behind[~finite] = behind[finite].max()
    profiles = np.log1p(behind / (np.median(behind[behind > 0]) / 4 if behind.any() else 1))
    profiles = np.hstack([profiles, word_shapes(measures)])
    counts = np.maximum(np.bincount(words, minlength=size), 1)
    usual = group_sums(profiles, words, size) / counts[:, None]
    cells = talkers * size + words
    talker_effects, own = group_effects(profiles - usual[words], cells, (talkers.max() + 1) * size)
    residuals = profiles - usual[words] - own
    densities = Densities(residuals, words, size, scale=robust_sd(profiles))
    rivals = np.full(scores.shape, -np.inf)
    for word in np.unique(words):
        as_word = np.full(len(words), word)
        effect = talker_effects[talkers * size + word]
        rivals[:, word] = densities.log(profiles - usual[word] - effect, as_word)
    rivals[np.arange(len(words)), words] = -np.inf
    log_odds = rivals.max(axis=1) - np.log(size - 1) - densities.log(residuals, words)
    misheard = scores.argmax(axis=1) != words
    return {
        recordings[i].file: Flag(
            "wrong-word",
            f'sounds like "{alternatives[rivals[i].argmax()].label}" to a recogniser',
            log_odds[i] / LOG_ODDS,
        )
        for i in np.flatnonzero(misheard & (log_odds >= LOG_ODDS)).tolist()
    }


def audible(answers: pl.DataFrame) -> pl.DataFrame:
    """Keep people's answers from the conditions and levels in which at least 80 % are right. Only
    there does an error point to the recording."""
    count = pl.col("count")
    right = (count * (pl.col("response") == pl.col("word"))).sum() / count.sum()
    return answers.filter(right.over("condition", "level") >= _AUDIBLE)


def by_answers(answers: pl.DataFrame, words: Mapping[str, Word]) -> dict[str, Flag]:
    """Flag recordings for which people agree on another word."""
    count = pl.col("count")
    agreed = (
        answers.group_by("file", "word", "response")
        .agg(count.sum())
        .with_columns(total=count.sum().over("file"))
        .filter(
            pl.col("response") != pl.col("word"),
            pl.col("response").is_in(list(words)),  # no rejection, nor an unnamed error
            count >= 2,
            count >= AGREEING * pl.col("total"),
        )
    )
    return {
        file: Flag(
            "wrong-word",
            f'{same} of {total} answers by people were "{words[response].label}"',
            same / total / AGREEING,
        )
        for file, _, response, same, total in agreed.iter_rows()
    }
