"""What a report says besides the trials: conditions, machines, methods and sources.

A study supplies all of this. For a table that is analysed without a study, most of it is empty.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from logatome.audio.files import Pcm
from logatome.corpus.words import Word


@dataclass(frozen=True)
class ConditionInfo:
    """How the report describes a condition, and what its ladder varies."""

    description: str
    parameter: str | None = None
    """What its ladder varies, as on an axis: "SNR"."""
    unit: str = ""
    higher_is_easier: bool | None = None
    is_clean: bool = False
    levels: Sequence[float | None] | None = None
    """Those at which the study makes stimuli. Imported trials may be at others."""
    gain_db: float = 0.0
    """The gain that its stimuli got, to be as loud as the others and not to clip."""


@dataclass(frozen=True)
class MachineInfo:
    """How the report describes a machine, and what sets its task apart from that of people."""

    description: str
    train: str | None = None
    """"clean", "matched" or "mixed"; None if it learns nothing here."""
    adapted: bool = False
    semi_open: bool = False
    notes: Sequence[str] = ()
    failure: str | None = None
    """Why some or all of its trials are missing."""
    adds_voicing_to: str | None = None
    """The machine from which it differs only by its voicing features."""
    few_talkers: int | None = None
    """From how many talkers it learnt, if they are too few for its kind."""
    kind: str = ""
    """What it is in a few words, such as "a hidden Markov model"."""


@dataclass(frozen=True)
class Reference:
    """A published confusion matrix, shown beside the results and never mixed with them."""

    title: str
    source: str
    per_cent: pl.DataFrame
    """The first column names the spoken phone, and each other column a response."""


@dataclass(frozen=True)
class Context:
    """All that a report needs besides the trials: names, descriptions, options and the way to get
    stimuli."""

    title: str
    words: Mapping[str, Word] = field(default_factory=dict)
    conditions: Mapping[str, ConditionInfo] = field(default_factory=dict)
    machines: Mapping[str, MachineInfo] = field(default_factory=dict)
    features: pl.DataFrame | None = None
    """The user's phonetic features in place of the built-in ones: `phone`, then one column each."""
    phones: Sequence[str] | None = None
    """The targets to which the analysis is restricted."""
    notes: Sequence[str] = ()
    """What a reader must know: rows left out, files skipped."""
    synthetic_speech: bool = False
    references: Sequence[Reference] = ()
    methods: Sequence[str] = ()
    """Sentences on the corpus, the split and the listening test, for the methods paragraph."""
    provenance: Mapping[str, str] = field(default_factory=dict)
    """Versions, seed and digests."""
    seed: int = 0
    stimulus: Callable[[str, str, float | None], tuple[Pcm, int] | None] | None = None
    """The samples and rate of a file in a condition at a level, in the first draw of the noise.
    It gives None for a stimulus that can no longer be had."""
    pooled: str = "People"
    """What the listeners of the kind `human` are called. A lone table may not say who they were."""
    order: Sequence[str] = ()
    """The order of the phones in a matrix, where there is no word list."""
    criterion: float | None = None
    """The accuracy at a threshold, 0 to 1. By default halfway from chance to 100 %."""
    baseline: str | None = None
    """The condition with which the others are compared. By default the first."""
    asked_of_talkers: Sequence[str] = ()
    """The attributes that are talkers' own answers about themselves."""
    compare: Sequence[str] = ()
    """Attributes whose values the user asks to have compared along the ladders."""
    full_report: bool = False
    """Whether the report has every analysis, and not only those that most readers need."""

    def contrasts(self, trials: pl.DataFrame, baseline: str | None) -> pl.DataFrame:
        """The benefit of each condition over the `baseline`, with the units and directions of the
        study's ladders. The table is empty if nobody has heard the baseline."""
        from logatome.analysis.contrasts import contrasts  # here, since it brings SciPy

        if baseline is not None and baseline not in trials["condition"]:
            return contrasts(trials.clear())
        described = self.conditions.items()
        return contrasts(
            trials,
            baseline=baseline,
            unit={name: info.unit for name, info in described},
            parameter={name: info.parameter for name, info in described},
            higher_is_easier={name: info.higher_is_easier for name, info in described},
            criterion=self.criterion,
        )
