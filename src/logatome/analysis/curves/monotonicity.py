"""Whether recognisability really falls along a ladder, as a reference impairment must."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from logatome.analysis.codes import Codes
from logatome.analysis.curves import model
from logatome.analysis.curves.curve import Curve
from logatome.analysis.curves.influence import LevelSample, Term, spread_of
from logatome.analysis.groups import Floats
from logatome.analysis.variance import SamplingVariance


@dataclass(frozen=True)
class Reversal:
    """A harder level at which accuracy is higher than at an easier one."""

    easier: float | None
    """None for quiet."""
    harder: float
    rise: float
    """In accuracy, 0 to 1."""
    significant: bool


@dataclass(frozen=True)
class Monotonicity:
    """Whether the observed accuracy falls from the easy levels of a ladder to the hard ones."""

    verdict: str
    """"falls", "falls within sampling error", "does not fall" or "reverses"."""
    fall: float
    """Accuracy at the easiest level less that at the hardest."""
    reversals: tuple[Reversal, ...]
    """Largest first."""

    @property
    def holds(self) -> bool:
        """Whether the ladder can serve as a scale."""
        return self.verdict.startswith("falls")


def check_monotonicity(curve: Curve) -> Monotonicity:
    """Check that accuracy falls along a ladder, as it must on a reference impairment.

    All tests allow for how talkers and listeners differ. Each level of a track is heard
    by other listeners, so there the two ends are compared on the fitted curve, which cannot show a
    reversal.

    Parameters
    ----------
    curve
        One of the curves from `fit_curves`.

    Returns
    -------
    Monotonicity
        The `verdict` is "reverses" if a harder level is better beyond sampling error (one-sided at
        5 %, with Bonferroni's correction), and "does not fall" unless Cochran and Armitage's test
        finds a trend over the ranks of the levels (one-sided at 5 %). Otherwise it starts with
        "falls", and `holds` is true.

    Examples
    --------
    >>> trials = logatome.simulated_trials()
    >>> logatome.check_monotonicity(logatome.fit_curves(trials)[0]).holds
    True
    """
    if curve.tracked:
        return _along_tracks(curve)
    sample = curve.sample
    order = np.argsort(np.where(np.isinf(sample.levels), np.inf, curve.sign * sample.levels))
    if len(order) < 2:
        return Monotonicity("does not fall", 0.0, ())
    reversals = _reversals(sample, order)
    rank, trials = np.argsort(order), sample.effective_trials
    trend = (trials * (rank - rank @ trials / trials.sum()) / trials.sum())[:, None]
    if any(reversal.significant for reversal in reversals):
        verdict = "reverses"
    elif not _one_sided(sample, trend)[0] < 0.05:
        verdict = "does not fall"
    else:
        verdict = "falls within sampling error" if reversals else "falls"
    fall = sample.accuracy[order[-1]] - sample.accuracy[order[0]]
    return Monotonicity(verdict, float(fall), reversals)


def _reversals(sample: LevelSample, order: Codes) -> tuple[Reversal, ...]:
    """Each pair of levels in which the harder is the more accurate. `order` has hard first."""
    harder, easier = (order[side] for side in np.triu_indices(len(order), 1))
    unit, limit = np.eye(len(order)), 0.05 / len(harder)
    contrasts = unit[:, harder] - unit[:, easier]
    rises = sample.accuracy @ contrasts
    # Clusters only widen an interval, so most pairs need no more than this first test.
    significant = rises > -ndtri(limit) * np.sqrt(sample.noise @ contrasts**2)
    if significant.any():
        significant[significant] = _one_sided(sample, contrasts[:, significant]) < limit
    return tuple(
        Reversal(
            easier=None if np.isinf(level := sample.levels[easier[pair]]) else float(level),
            harder=float(sample.levels[harder[pair]]),
            rise=float(rises[pair]),
            significant=bool(significant[pair]),
        )
        for pair in np.argsort(-rises, kind="stable")
        if rises[pair] > 1e-12
    )


def _one_sided(sample: LevelSample, contrasts: Floats) -> Floats:
    """The p-value of each contrast (levels, contrasts) of the accuracies being above 0.

    Where each level had its own listener, their differences are part of the scatter about a
    straight line, and so are tested by Student's t of the contrast's correlation over the levels.
    """
    size = sample.accuracy @ contrasts
    term = Term.of(sample, contrasts)
    p = spread_of(term).p_value(size) / 2
    if np.isnan(p).any():
        df = len(sample.levels) - 2
        length = (contrasts**2).sum(axis=0)
        scatter = np.maximum(np.var(sample.accuracy) * (df + 2) - size**2 / length, 0)
        variance = scatter * length / max(df, 1)
        over_levels = SamplingVariance(variance, np.full(len(p), df), term.independent)
        p = np.where(np.isnan(p), over_levels.p_value(size) / 2, p)
    return np.where(size > 0, p, 1.0)


def _along_tracks(curve: Curve) -> Monotonicity:
    if curve.fit is None:
        return Monotonicity("does not fall", 0.0, ())
    ends = np.sort(curve.ease(curve.levels[[0, -1]]))
    shares, gradients = model.share_at(curve.fit.parameters, ends)
    fall = np.diff(shares)
    margin = spread_of(curve.term(np.diff(gradients, axis=0))).margin[0]
    verdict = "falls" if fall[0] > margin else "does not fall"
    return Monotonicity(verdict, float(fall[0] * (1 - curve.chance)), ())
