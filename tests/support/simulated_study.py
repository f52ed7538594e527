"""A whole simulated study in the shape of Meyer's, with all that a report can show."""

import numpy as np
import polars as pl

from logatome.corpus.words import Word
from logatome.report.context import ConditionInfo, Context, MachineInfo
from logatome.trials import complete

CONSONANTS = ["p", "t", "k", "b", "d", "g", "f", "s", "ʃ", "v", "ts", "m", "n", "l"]
VOWELS = ["a", "ɛ", "ɪ", "ɔ", "ʊ", "aː", "eː", "iː", "oː", "uː"]
LEVELS = (-15.0, -10.0, -5.0, 0.0, 5.0, 10.0)


def logatomes(frames):
    """Up to 13 closed sets: consonants between two vowels, and vowels between two consonants."""
    vcv = [
        [Word(v + c + v, v + c + v, target=c, set=f"{v}_{v}") for c in CONSONANTS]
        for v in VOWELS[:5]
    ]
    cvc = [
        [Word(c + v + c, c + v + c, target=v, set=f"{c}_{c}") for v in VOWELS]
        for c in CONSONANTS[:8]
    ]
    sets = [vcv[0], cvc[0], *vcv[1:], *cvc[1:]]
    return [word for words in sets[:frames] for word in words]


def tone(file, condition, level):
    """A stimulus whose pitch tells which it is."""
    pitch = 200 + sum(f"{file}{condition}{level}".encode()) % 800
    return (8000 * np.sin(2 * np.pi * pitch * np.arange(1600) / 8000)).astype(np.int16), 8000


def simulate(*, machines=2, people=4, ladders=1, others=1, frames=2, talkers=4, styles=2, seed=0):
    """Trials and context. Each machine needs 3 dB more than the one before, and people 6 dB less
    than the first. Machines hear every stimulus, and each person about half of them."""
    rng = np.random.default_rng(seed)
    words = logatomes(frames)
    conditions = {"clean": ConditionInfo("unprocessed", is_clean=True)}
    conditions |= {f"band {n + 1}": ConditionInfo("band-limited") for n in range(others)}
    conditions |= {
        f"noise {n + 1}": ConditionInfo("in noise", "SNR", "dB", True) for n in range(ladders)
    }
    places = [
        (name, level, (14.0 - 5 * bool(n)) if level is None else level)
        for n, (name, info) in enumerate(conditions.items())
        for level in (LEVELS if info.parameter else [None])
    ]
    sets = pl.DataFrame(
        {
            "word": [w.id for w in words],
            "set": [w.set for w in words],
            "target": [w.target for w in words],
        }
    )
    stimuli = (
        sets.with_row_index("index")
        .with_columns(first=pl.min("index").over("set"), alternatives=pl.len().over("set"))
        .join(pl.DataFrame({"voice": range(talkers)}), how="cross")
        .join(
            pl.DataFrame(
                {"style": ["normal", "fast", "slow", "loud", "quiet", "question"][:styles]}
            ),
            how="cross",
        )
        .with_columns(
            talker=pl.format("T{}", "voice"),
            dialect=pl.format("region {}", pl.col("voice") % 2),
            file=pl.format("T{}_{}_{}.wav", "voice", "word", "style"),
        )
        .join(
            pl.DataFrame(
                places,
                {"condition": pl.String, "level": pl.Float64, "snr": pl.Float64},
                orient="row",
            ),
            how="cross",
        )
    )
    ease = rng.normal(0, 1, talkers)[stimuli["voice"]] - 3 * (stimuli["style"] == "fast").to_numpy()
    stimuli = stimuli.with_columns(snr=pl.col("snr") + ease, stimulus=pl.lit("digest"))
    thresholds = {f"machine {n + 1}": ("machine", -2 + 3 * n % 14) for n in range(machines)}
    thresholds |= {f"S{n + 1}": ("human", -8 + rng.normal(0, 0.5)) for n in range(people)}
    parts = [_answers(stimuli, sets["word"], name, *what, rng) for name, what in thresholds.items()]
    context = Context(
        title="A simulated study",
        words={word.id: word for word in words},
        conditions=conditions,
        machines={
            name: MachineInfo("a simulation")
            for name, (kind, _) in thresholds.items()
            if kind == "machine"
        },
        stimulus=tone,
        pooled="Simulated listeners",
    )
    return complete(pl.concat(parts, how="diagonal")), context


def _answers(stimuli, words, listener, kind, threshold, rng):
    rows = (
        stimuli
        if kind == "machine"
        else stimuli.sample(fraction=0.5, shuffle=True, seed=int(rng.integers(2**31)))
    )
    first, size = rows["first"].to_numpy(), rows["alternatives"].to_numpy()
    own = rows["index"].to_numpy() - first
    heard = rng.random(len(rows)) < 0.98 / (1 + np.exp((threshold - rows["snr"].to_numpy()) / 3))
    chosen = np.where(heard, own, rng.integers(size))
    rows = rows.drop("index", "first", "voice", "snr").with_columns(
        listener=pl.lit(listener), kind=pl.lit(kind), response=words.gather(first + chosen)
    )
    if kind == "machine":
        return rows
    rejects = ~heard & (rng.random(len(rows)) < 0.1)
    return rows.with_columns(
        response=rows["response"].set(pl.Series(rejects), "*"),
        session=1,
        trial=pl.int_range(1, pl.len() + 1),
        rt_ms=rng.uniform(400, 900, len(rows)),
        word_row=own // 5 + 1,
        word_column=own % 5 + 1,
        button_row=chosen // 5 + 1,
        button_column=chosen % 5 + 1,
    )


def many_words(machines=("a", "b"), conditions=("clean",)):
    """Trials and context of 120 words in one closed set. Each of the first 50 is taken for the word
    60 places on, the first ten in 4 of their 6 trials and the others in 2."""
    word, take = pl.col("index") // 6, pl.col("index") % 6
    is_wrong = take < pl.when(word < 10).then(4).when(word < 50).then(2).otherwise(0)
    rows = pl.DataFrame({"index": range(720)}).select(
        word=pl.format("w{}", word.cast(pl.String).str.zfill(3)),
        response=pl.format("w{}", (word + 60 * is_wrong).cast(pl.String).str.zfill(3)),
        talker=pl.format("T{}", take),
        file=pl.format("{}.wav", "index"),
        kind=pl.lit("machine"),
    )
    for name, values in (("listener", machines), ("condition", conditions)):
        rows = rows.join(pl.DataFrame({name: values}), how="cross")
    return complete(rows), Context("Many words")
