"""Finding a corpus's faulty recordings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from logatome import workers
from logatome.corpus.copies import find_aliases
from logatome.corpus.faults import Flag, inventory, wrong_words
from logatome.corpus.faults.acoustic import judge_corpus
from logatome.corpus.faults.measures import Measures, measure
from logatome.corpus.faults.phrases import about_phrases
from logatome.corpus.model import Corpus, Recording
from logatome.design.folds import Split, make_folds
from logatome.engine.jobs import plan_jobs
from logatome.engine.machine_trials import run_machines
from logatome.errors import LogatomeError
from logatome.machines.hmm import Hmm
from logatome.seeds import derive_rng, derive_seed
from logatome.stimuli.conditions import Condition
from logatome.stimuli.loudness import prepare
from logatome.storage.publishing import publishing
from logatome.study.opened import OpenStudy
from logatome.study.study import Study, open_study
from logatome.study.trials import assemble, given_answers
from logatome.tables.write import write_result
from logatome.trials import CLEAN, HUMAN

_CHUNK = 128
_PLENTY = 500  # recordings of a word, from which half of the talkers are enough to learn it
_EXAMPLES = 200  # of each word, which are then drawn for training
_LARGE = 5000  # recordings, from which discriminative training would take most of the time


@dataclass(frozen=True)
class CheckResult:
    """What `check` found. The first three tables are also files in `folder`."""

    folder: Path
    recordings: int
    faults: pl.DataFrame
    """A row for each flagged `file`, with its `fault`, `detail` and `severity`, the worst first."""
    duplicates: pl.DataFrame
    gaps: pl.DataFrame
    misheard: pl.DataFrame
    """For each `file`, the `share` of wrong answers among people's and the recogniser's."""
    notes: Sequence[str]


def check(
    study: Study | str | Path, *, out: str | Path | None = None, jobs: int | None = None
) -> CheckResult:
    """Flag empty, wrong, truncated and badly levelled recordings. Nothing is removed.

    Parameters
    ----------
    study
        A `Study`, a study file, or its folder.
    out, jobs
        The folder for results and the number of cores, as for `run`.

    Returns
    -------
    CheckResult
        The frames `faults`, `duplicates` and `gaps` (words that a talker lacks), which are also
        written as CSV files, and the `misheard` recordings.

    Examples
    --------
    >>> import numpy as np
    >>> audio = np.random.default_rng(0).normal(0, 0.05, (4, 4000))
    >>> corpus = {"audio": audio, "rate_hz": 8000, "word": ["ba", "pa", "ba", "pa"],
    ...           "talker": ["ann"] * 4}
    >>> audio[3] = 0
    >>> result = logatome.check(logatome.Study(corpus=corpus))
    >>> "3.wav" in result.faults.filter(fault="empty")["file"]
    True
    """
    with open_study(study, out=out, jobs=jobs) as opened:
        result = examine(opened)
        with publishing(opened.out, "check") as folder:
            write_result(result.faults, folder / "faults.csv")
            write_result(result.duplicates, folder / "duplicates.csv")
            write_result(result.gaps, folder / "gaps.csv")
    return result


def examine(study: OpenStudy) -> CheckResult:
    """Check the original recordings of an open study, and write only to its cache."""
    corpus, notes = study.surveyed, list(study.surveyed.notes)
    measures = _measure(corpus, study.settings.seed)
    flags = judge_corpus(corpus.recordings, measures)
    doubtful = {file for file, flag in flags.items() if flag.fault == "truncated"}
    sound = tuple(r for r in corpus.testable if r.file in doubtful or r.file not in flags)
    takes = Counter(recording.word for recording in sound)
    notes += about_phrases(corpus, [r for r in sound if takes[r.word] == 1])  # they have no peers
    recognised, by_machine = _recognise(study, replace(corpus, recordings=sound), measures, notes)
    heard = _peoples_trials(study, notes)
    by_people = {} if heard is None else wrong_words.by_answers(heard, corpus.words)
    unreadable = {r.file: Flag("empty", why.rstrip("."), 10) for r, why in corpus.damaged.items()}
    # A word that is cut off sounds like another, and the other way round: the stronger case wins.
    for file, flag in by_machine.items():
        if file not in flags or flag.severity > flags[file].severity:
            flags[file] = flag
    flags = by_people | flags | unreadable
    faults = pl.DataFrame(
        [(file, f.fault, f.detail, round(float(f.severity), 2)) for file, f in flags.items()],
        {"file": pl.String, "fault": pl.String, "detail": pl.String, "severity": pl.Float64},
        orient="row",
    ).sort("severity", "file", descending=[True, False])
    return CheckResult(
        study.out,
        len(corpus.recordings) + len(corpus.damaged),
        faults,
        inventory.duplicates(corpus),
        inventory.missing_recordings(corpus),
        _misheard([trials for trials in (recognised, heard) if trials is not None]),
        notes,
    )


def _measure(corpus: Corpus, seed: int) -> Measures:
    work = partial(_measure_chunk, replace(corpus, recordings=()), seed)  # less to send to workers
    first = work(corpus.recordings[:_CHUNK])  # loads the kernels, so it is not timed
    rest = workers.map_chunks(
        work,
        corpus.recordings[_CHUNK:],
        size=_CHUNK,
        title="Measuring the recordings",
        portable=True,
        alone_below_s=5e-4,
    )
    return np.concatenate([first, *rest])


def _measure_chunk(corpus: Corpus, seed: int, chunk: Sequence[Recording]) -> Measures:
    cuts = [derive_seed(seed, "cut", recording.file) / 2**63 for recording in chunk]
    return measure([corpus.load_exact(recording) for recording in chunk], corpus.rate_hz, cuts)


def _recognise(
    study: OpenStudy, corpus: Corpus, measures: Measures, notes: list[str]
) -> tuple[pl.DataFrame | None, dict[str, Flag]]:
    """Let a default HMM recognise each recording, and flag those that sound like another word."""
    talkers = {recording.talker for recording in corpus.recordings}
    if len({names for t, names in find_aliases(corpus).items() if t in talkers}) < 2:
        notes.append("No recogniser looked for wrong words: that takes at least two talkers.")
        return None, {}
    plenty = len(corpus.recordings) >= _PLENTY * len(corpus.words)
    corpus = replace(corpus, talkers={t: a for t, a in corpus.talkers.items() if t in talkers})
    seed, cache = study.settings.seed, study.cache
    folds = make_folds(Split(folds=2) if plenty else Split(), corpus, seed=seed)
    clean = {CLEAN: prepare(corpus, Condition(CLEAN), seed=seed, cache=cache)}
    machines = {"check": Hmm(discriminative=False if len(corpus.recordings) >= _LARGE else None)}
    unused = _beyond_enough(corpus.recordings, seed) if plenty else frozenset()
    trials = run_machines(
        plan_jobs(corpus, machines, folds, clean, stored={}, seed=seed, cache=cache, faulty=unused)
    )
    if trials.rows is None:
        notes.append(f"No recogniser looked for wrong words: {trials.failures['check']}")
        return None, {}
    flags: dict[str, Flag] = {}
    position = {file: i for i, file in enumerate(study.surveyed.by_file)}
    for (_, name), table in trials.scores.items():
        table = table.filter(pl.any_horizontal(pl.col("^score_.*$").is_finite()))
        if len(table):
            flags |= wrong_words.by_scores(
                [corpus.by_file[file] for file in table["file"]],
                measures[[position[file] for file in table["file"]]],
                table.select("^score_.*$").to_numpy(),
                corpus.closed_sets[name],
            )
    return assemble([trials.rows], corpus), flags


def _beyond_enough(recordings: Sequence[Recording], seed: int) -> frozenset[str]:
    """The files that are left over when `_EXAMPLES` of each word are drawn for training."""
    drawn, rest = Counter[str](), []
    for position in derive_rng(seed, "examples").permutation(len(recordings)).tolist():
        drawn[word := recordings[position].word] += 1
        if drawn[word] > _EXAMPLES:
            rest.append(recordings[position].file)
    return frozenset(rest)


def _peoples_trials(study: OpenStudy, notes: list[str]) -> pl.DataFrame | None:
    try:
        sources, _ = given_answers(study)
    except LogatomeError as error:  # such as the very damage that is being looked for
        notes.append(f"People's answers were not used. {error}")
        return None
    if not sources:
        return None
    is_there = pl.col("file").is_in(list(study.corpus.by_file))
    return wrong_words.audible(assemble(sources, study.corpus).filter(is_there, kind=HUMAN))


def _misheard(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    if not tables:
        return pl.DataFrame(schema={"file": pl.String, "share": pl.Float64})
    trials = pl.concat(table.select("file", "word", "response", "count") for table in tables)
    wrong = pl.col("count") * (pl.col("response") != pl.col("word"))
    shares = trials.group_by("file").agg(share=wrong.sum() / pl.col("count").sum())
    return shares.filter(pl.col("share") > 0).sort("share", "file", descending=[True, False])
