"""Empty, badly levelled, truncated and overlong recordings, found from their sound."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from logatome.audio.files import Samples
from logatome.corpus.faults import SEVERAL_WORDS, Flag
from logatome.corpus.faults.expectation import Densities, Groups, Matrix, expected, robust_sd
from logatome.corpus.faults.measures import Measures, measure
from logatome.corpus.model import Recording, codes

STEADY_DB = 6.0
"""A recording that rises less than this many dB above its own background counts as empty."""
CLIPPED = 0.01
"""The largest share of a word's samples that may be piled up at its peak."""
TOO_QUIET_DB, TOO_LOUD_DB = 18.0, 24.0
"""How far a recording's level may lie below and above what is expected of it."""
LOG_ODDS = 5.5
"""The log odds of "cut off" against "whole" from which a recording is flagged: about 250 to 1."""

_CLICK_S = 0.045
_SILENT_EDGE_DB = -30.0
_LOUD_EDGE_DB = -10.0
_FAINT_TAKE_DB = -50.0
_ENDS = ("start", "end")

_LONGER, _LONGER_SDS = 1.4, 6
"""Two words last longer than one by at least this factor, and this many standard deviations."""
_SPAN_SLACK_S = 0.15  # added before that factor is taken, since a short vowel varies by more
_PAUSE_S = 0.15
_GAP_S = 0.4  # a pause that no word has, so that the standard deviations are not needed
_SHORTEST_WORD_S = 0.3

_NO_SILENCE_S = 0.025  # as measured, which is 60 ms less than its true length
_LEAST_SILENCE_S = (0.1, 0.2)
"""With less silence than this before and after its words, a corpus counts as trimmed."""
_MOST = 0.55  # of a talker's recordings must have silence at an end, for its lack to be a fault
_FEW = 30  # recordings, below which a talker's usual silence is taken from the whole corpus


def _evident(measures: Measures) -> Iterator[tuple[int, Flag]]:
    """Flag the recordings that are clipped, or hold only steady noise or a click. These faults need
    no comparison with other recordings. Yields the position of each with its flag."""
    for position, (clipped, contrast_db, active_s) in enumerate(
        measures[["clipped", "contrast_db", "active_s"]].tolist()
    ):
        if clipped > CLIPPED:
            detail = f"clipped: {clipped:.1%} of the word's samples are at the limit"
            yield position, Flag("level", detail, 1 + np.log10(clipped / CLIPPED))
        elif contrast_db < STEADY_DB:
            detail = f"nothing rises more than {contrast_db:.0f} dB above the background"
            yield position, Flag("empty", detail, 10 - contrast_db)
        elif active_s < _CLICK_S:
            yield position, Flag("empty", "there is only a click", 5)


def judge_take(samples: Samples, rate_hz: int) -> Flag | None:
    """Check a take that has just been recorded, and so should have silence at both ends. Returns
    its fault, or None."""
    [take] = measures = measure([samples], rate_hz, [0])
    for _, flag in _evident(measures):
        return flag
    if take["level_db"] < _FAINT_TAKE_DB:
        return Flag("level", f"too quiet: {take['level_db']:.0f} dB below full scale", 1)
    for end, edge_db in zip(_ENDS, take["edge_db"], strict=True):
        if edge_db > max(_LOUD_EDGE_DB, -take["contrast_db"] / 2):
            return Flag("truncated", f"the {end} is cut off", 1)
    return None


def judge_corpus(recordings: Sequence[Recording], measures: Measures) -> dict[str, Flag]:
    """Flag the recordings that are empty, badly levelled, truncated or hold more than their word,
    by file. Each is compared with what is usual for its corpus, word, talker and style."""
    if not recordings:
        return {}
    flags = dict(_evident(measures))
    groupings = _groupings(recordings)
    for find in (_level, _two_words, _without_silence, _truncated):
        if len(rest := np.setdiff1d(np.arange(len(measures)), list(flags))):
            for position, flag in find(measures[rest], [groups[rest] for groups in groupings]):
                flags.setdefault(rest[position], flag)
    return {recordings[position].file: flag for position, flag in flags.items()}


def _groupings(recordings: Sequence[Recording]) -> list[Groups]:
    """The ways to group the recordings: by word, by talker, by each attribute, and then by the
    talker combined with each attribute and with the word."""
    words, talkers = [r.word for r in recordings], [r.talker for r in recordings]
    attributes = [[r.attributes[name] for r in recordings] for name in recordings[0].attributes]
    singles = [codes(labels) for labels in (words, talkers, *attributes)]
    return singles + [codes(zip(talkers, labels, strict=True)) for labels in (*attributes, words)]


def _level(measures: Measures, groupings: list[Groups]) -> Iterator[tuple[int, Flag]]:
    """Flag recordings that are far quieter or louder than expected. One that is quiet and also
    hardly rises above its background counts as empty."""
    values = np.column_stack([measures["level_db"], measures["contrast_db"]])
    usual = expected(values, groupings)
    off_db = values[:, 0] - usual[:, 0]
    for position in np.flatnonzero((off_db < -TOO_QUIET_DB) | (off_db > TOO_LOUD_DB)).tolist():
        off, quiet = abs(off_db[position]), off_db[position] < 0
        detail = f"{off:.0f} dB {'quieter' if quiet else 'louder'} than this talker usually is"
        flat = values[position, 1] < min(2 * STEADY_DB, usual[position, 1] / 2)
        yield position, Flag("empty" if quiet and flat else "level", detail, off / TOO_QUIET_DB)


def _two_words(measures: Measures, groupings: list[Groups]) -> Iterator[tuple[int, Flag]]:
    """Flag recordings in which the speech lasts far longer than is usual for the word and the
    talker. A drawn-out word is no fault, so it takes an unusual pause: a short one
    will do if the speech is far longer."""
    span_s = measures["span_s"]
    values = np.column_stack([np.log(span_s + _SPAN_SLACK_S), measures["pause_s"]])
    # A faulty take must not raise what is expected of the few others of its word and talker.
    highest = expected(values, groupings[:2]) + np.array([np.log(_LONGER) / 2, _PAUSE_S])
    usual = expected(np.minimum(values, highest), groupings)
    longer, more_pause_s = (values - usual).T
    sd = np.median(np.abs(longer - np.median(longer))) / 0.6745
    limit = max(np.log(_LONGER), _LONGER_SDS * sd)
    has_peers = np.bincount(groupings[0])[groupings[0]] > 1
    usual_s = np.exp(usual[:, 0]) - _SPAN_SLACK_S
    far_longer = (longer > 2 * limit) & (span_s > usual_s + _SHORTEST_WORD_S)
    far_longer &= more_pause_s > _PAUSE_S / 3
    strength = np.where((more_pause_s > _PAUSE_S) | far_longer, longer / limit, 0)
    strength = np.maximum(strength, np.minimum(longer / np.log(_LONGER), more_pause_s / _GAP_S))
    for position in np.flatnonzero(has_peers & (strength >= 1)).tolist():
        detail = (
            f"{SEVERAL_WORDS}: the speech lasts {span_s[position]:.1f} s, "
            f"where {usual_s[position]:.1f} s is usual"
        )
        yield position, Flag("wrong-word", detail, strength[position])


def _without_silence(measures: Measures, groupings: list[Groups]) -> Iterator[tuple[int, Flag]]:
    """Flag recordings whose word runs into an end at which the talker's other recordings have
    silence. That finds the cut of a weak consonant too, which lies far below the word's peak."""
    talkers = groupings[1]
    for (side, end), talker in product(enumerate(_ENDS), np.unique(talkers)):
        silence_s, outside_s = measures["silence_s"][:, side], measures["outside_s"][:, side]
        own, has_silence = talkers == talker, silence_s >= _NO_SILENCE_S
        if has_silence[own].mean() < _MOST:
            continue
        peers = has_silence & (own | (own.sum() < _FEW))
        usual_s = np.quantile(silence_s[peers], 0.25)
        lacking = own & ~has_silence & (silence_s < usual_s / 4)
        lacking &= outside_s < np.median(outside_s[peers]) / 2  # else a noise fills the silence
        if usual_s >= _LEAST_SILENCE_S[side]:
            detail = f"the {end} seems cut off: it lacks the silence that other recordings have"
            for position in np.flatnonzero(lacking).tolist():
                yield position, Flag("truncated", detail, 2)


def _truncated(measures: Measures, groupings: list[Groups]) -> Iterator[tuple[int, Flag]]:
    """Flag recordings with a start or an end that looks more like the corpus's simulated cuts than
    like its real starts and ends. Yields the position of each with its flag."""
    words = groupings[0]
    for side, end in enumerate(_ENDS):
        whole, cut = measures["edges"][:, side], measures["edges_if_cut"][:, side]
        edge_db = measures["edge_db"][:, side]
        scale, log_odds = robust_sd(np.vstack([whole, cut])), np.zeros(len(whole))
        for sign, examples in ((1, cut), (-1, whole)):
            usual = expected(examples, groupings)
            densities = Densities(examples - usual, words, words.max() + 1, scale=scale)
            log_odds += sign * densities.log(whole - usual, words)
        if np.quantile(edge_db, 0.8) < _SILENT_EDGE_DB:  # the corpus has silence at this end
            abrupt = edge_db > _LOUD_EDGE_DB
            log_odds[abrupt] = np.maximum(log_odds[abrupt], LOG_ODDS)
        else:
            log_odds -= _usual_trimming(log_odds, groupings[-1])
        sounding = edge_db > _SILENT_EDGE_DB - 10
        for position in np.flatnonzero(sounding & (log_odds >= LOG_ODDS)).tolist():
            detail = (
                f"the {end} seems cut off: it is {abs(edge_db[position]):.0f} dB from the peak, "
                f"and the word lasts {measures['active_s'][position] * 1000:.0f} ms"
            )
            yield position, Flag("truncated", detail, log_odds[position] / LOG_ODDS)


def _usual_trimming(log_odds: Matrix, cells: Groups) -> Matrix:
    """For each recording, how truncated the talker's other takes of the word look, in log odds.

    That much is put down to tight trimming of the corpus, and not to a fault. It is the highest of
    their `log_odds` once the top 5 %, and at least one, are set aside.
    """
    usual = np.zeros(len(cells))
    order = np.lexsort((-log_odds, cells))
    for takes in np.split(order, np.flatnonzero(np.diff(cells[order])) + 1):
        aside = max(len(takes) // 20, 1)
        if len(takes) > aside + 1:
            usual[takes] = log_odds[takes[aside + (np.arange(len(takes)) <= aside)]]
    return np.maximum(usual, 0)
