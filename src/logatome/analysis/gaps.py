"""Gaps in accuracy, on the stimuli that both sides heard and with rejections credited."""

import numpy as np
import polars as pl
from scipy.special import ndtri

from logatome.analysis.groups import (
    CREDITED,
    IS_HUMAN,
    IS_PREDICTION,
    REJECTED,
    SIDE,
    STIMULUS,
    Columns,
    Frame,
    blank,
    column_names,
    in_order,
    ratio,
    renamed,
    sides,
    trial_table,
    values,
)
from logatome.analysis.multiple import with_holm
from logatome.analysis.pairing import in_their_order, paired
from logatome.analysis.rates import Difference, Rate
from logatome.analysis.sampling import Sample
from logatome.analysis.tracks import NO_ACCURACY, on_track
from logatome.trials import HUMANS, coded

_RATIO = ("error_ratio", "error_ratio_low", "error_ratio_high")


def _difference(sample: Sample, *, of_people: bool) -> Difference:
    """The reference's accuracy minus the other side's, on a sample of `paired` rows."""
    ours = Rate.of(sample, values(sample.rows, CREDITED))
    theirs = Rate.of(sample, values(sample.rows, "_their_score"))
    return Difference(ours.of_people() if of_people else ours, theirs)


def _gaps(trials: pl.DataFrame, reference: str, by: list[str]) -> pl.DataFrame:
    rows = paired(coded(trials), reference, keep=by)
    sample = Sample(rows, ["_other", *by], together=STIMULUS)
    gap = _difference(sample, of_people=reference == HUMANS)
    low, high = gap.interval()
    first_rows = sample.within(*STIMULUS, "_their_stimulus")[1]
    of_stimulus = sample.group[first_rows]
    their_trials = np.bincount(of_stimulus, values(rows, "_their_trials")[first_rows])
    table = sample.table(
        stimuli=np.bincount(of_stimulus),
        human_trials=sample.whole(),
        human_rejected=sample.whole(values(rows, REJECTED)),
        machine_trials=their_trials.astype(np.int64),
        human_accuracy=gap.first.value,
        machine_accuracy=gap.second.value,
        gap=gap.value,
        ci_low=low,
        ci_high=high,
        p=gap.p_value(),
        **dict(zip(_RATIO, gap.error_ratio(), strict=True)),
        basis=sample.basis,
    )
    return in_order(in_their_order(table, rows, sample.group), table.columns[: len(by) + 1])


def accuracy_gap(trials: Frame, by: Columns = ()) -> pl.DataFrame:
    """People's accuracy minus each machine's, on the stimuli that both heard.

    A rejection is credited as a guess. Adaptive tracks are left out, because only the poorer
    listeners stay at their easy levels: `ladder_gaps` gives their gap.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.
    by
        The name of a column, or several. Each combination of their values gets its own rows.

    Returns
    -------
    polars.DataFrame
        `machine`, the columns of `by`, `stimuli`, `human_trials`, `human_rejected`,
        `machine_trials`, `human_accuracy`, `machine_accuracy`, `gap` from -1 to 1 with `ci_low` and
        `ci_high`, `p`, `p_holm`, `basis`, and `error_ratio` (the machine's errors over people's)
        with `_low` and `_high`. `undefined` says why figures are missing: the ratio alone where
        people made no error, and all of them for a machine that shares no stimulus with people.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> gaps = logatome.accuracy_gap(trials.filter(condition="noise"))
    >>> gaps.filter(machine="machine-b")["ci_low"].item() > 0
    True
    """
    trials = trial_table(trials)
    tracked = on_track(trials)
    table = _gaps(trials.filter(~tracked), HUMANS, column_names(trials, by))
    machines = pl.DataFrame({"_other": sides(trials.filter(~IS_HUMAN))}, {"_other": pl.String})
    table = machines.join(table, on="_other", how="left", maintain_order="left_right")
    counts = pl.col("stimuli", "human_trials", "human_rejected", "machine_trials")
    unshared = pl.col("stimuli") == 0
    table = blank(
        table.with_columns(counts.fill_null(0)),
        _RATIO,
        (unshared & (HUMANS not in sides(trials)), "no people listened"),
        (unshared & (HUMANS not in sides(trials.filter(~tracked))), NO_ACCURACY),
        (unshared & (trials["file"].count() == 0), "the trials name no recordings to pair"),
        (unshared, "people and this machine heard no stimulus in common"),
        (pl.col("human_accuracy") > 1 - 1e-12, "people made no errors to divide by"),
    )
    return with_holm(renamed(table, machine="_other"))


def outstanding_gaps(trials: pl.DataFrame, by: str, *, comparisons: int) -> pl.DataFrame:
    """The values of the column `by` at which one machine's gap is surely larger than elsewhere.

    First the interaction is tested: each value's gap against the gap on all other trials. Those
    that pass get simultaneous intervals, which must leave out 0. Both steps have Bonferroni's
    correction for `comparisons`, the number of values that the caller looks through in all.
    Returns `by`, `human_accuracy`, `machine_accuracy`, `gap`, `ci_low`, `ci_high`, `gap_elsewhere`.
    """
    rows = paired(trials, keep=[by])
    sample = Sample(rows, [by], together=STIMULUS)
    gap = _difference(sample, of_people=True)
    low, high = gap.interval(comparisons=comparisons)
    others = sample.trials * (1 - np.eye(sample.groups))
    others = ratio(others, others.sum(axis=1, keepdims=True))
    elsewhere = others @ gap.value

    # As for any difference, Newcombe's interval and the clustered one must both leave out 0.
    down, up = gap.score_margins(ndtri(1 - 0.025 / comparisons))
    excess = gap.value - elsewhere
    margin = np.sqrt(np.where(excess > 0, down**2 + others**2 @ up**2, up**2 + others**2 @ down**2))
    stands_out = (np.abs(excess) > margin) & (np.abs(gap.value) > np.abs(elsewhere))
    stands_out &= ((low > 0) | (high < 0)) & (sample.groups > 1)
    for group in np.flatnonzero(stands_out):
        stands_out[group] = _interaction_p(rows, sample.group == group) * comparisons < 0.05
    table = sample.table(
        human_accuracy=gap.first.value,
        machine_accuracy=gap.second.value,
        gap=gap.value,
        ci_low=low,
        ci_high=high,
        gap_elsewhere=elsewhere,
    )
    return table.filter(stands_out)


def _interaction_p(rows: pl.DataFrame, is_inside: np.ndarray) -> float:
    """The clustered test of whether the gap on some `paired` rows equals that on the others."""
    sample = Sample(rows.with_columns(_inside=is_inside), parts=["_inside"])
    lead = values(rows, CREDITED - pl.col("_their_score"))
    (inside, ours), (outside, theirs) = (
        sample.mean(lead, 1.0 * w) for w in (is_inside, ~is_inside)
    )
    return (
        1.0 if sample.confounded[0] else sample.spread(ours - theirs).p_value(inside - outside)[0]
    )


def machine_differences(trials: Frame, by: Columns = ()) -> pl.DataFrame:
    """A paired test between every two recognisers on the stimuli that both heard.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.
    by
        The name of a column, or several. Each combination of their values gets its own rows.

    Returns
    -------
    polars.DataFrame
        `first`, `second`, the columns of `by`, `stimuli`, `first_accuracy`, `second_accuracy`,
        `difference` (first - second, from -1 to 1) with `ci_low` and `ci_high`, `p`, `p_holm` and
        `basis`. The talkers are the sample.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> logatome.machine_differences(trials).select("first", "second").rows()
    [('machine-a', 'machine-b')]
    """
    trials = trial_table(trials)
    keys, rest = column_names(trials, by), trials.filter(~IS_HUMAN, ~IS_PREDICTION)
    rest = rest.filter(~on_track(rest))
    tables = []
    for name in sides(rest)[:-1] or [""]:
        table = _gaps(rest, name, keys).drop(
            "human_trials", "human_rejected", "machine_trials", *_RATIO
        )
        tables.append(table.select(pl.lit(name).alias("_first"), pl.all()))
        rest = rest.filter(SIDE.ne(name))
    table = renamed(
        pl.concat(tables),
        first="_first",
        second="_other",
        first_accuracy="human_accuracy",
        second_accuracy="machine_accuracy",
        difference="gap",
    )
    return with_holm(table)
