"""The curve of listeners who each followed their own adaptive tracks.

A track takes each listener to their own levels, so a curve through the pooled trials is too
shallow and misplaced. Here all listeners share the shape of `model`, and each has their own
position along the ladder. Positions are normally distributed, and are integrated out of the
likelihood by adaptive Gauss-Hermite quadrature (Naylor and Smith, 1982). To fit each position as a
parameter instead would make the slope too steep, however many listeners there were.

The six parameters are the mean position, the four of the shape (log steepness, logit ceiling, skew
and tails), and the logarithm of the positions' standard deviation. Positions are on the scale of
`ease`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from logatome.analysis.codes import Codes
from logatome.analysis.curves import model
from logatome.analysis.curves.rows import Rows
from logatome.analysis.groups import Floats, sums

_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(15)
_SD = model.PARAMETERS
_SHAPE = slice(1, _SD)
_PRIOR_MEAN = np.append(model.PRIOR_MEAN, 0.0)
_PRIOR_PRECISION = np.append(model.PRIOR_PRECISION, 0.0)
_MAX_STEPS = 100

_TAIL_LOGITS = 8
"""A listener's own position is sought this far beyond their levels, where the curve is flat."""


class _Cells:
    """Trials summed by listener, level and chance, one listener after another."""

    def __init__(self, rows: Rows, ease: Floats) -> None:
        self.codes, listener = np.unique(rows.listener, return_inverse=True)
        keys, self.of_row = np.unique(
            np.column_stack([listener, ease, rows.chance]), axis=0, return_inverse=True
        )
        self.listener: Codes = keys[:, 0].astype(np.intp)
        self.ease, self.chance = keys[:, 1:2], keys[:, 2:3]
        self.starts = np.flatnonzero(np.diff(self.listener, prepend=-1))
        self.weight = rows.weight * rows.count.sum() / (rows.count @ rows.weight)
        self.trials = sums(self.of_row, rows.count * self.weight)[:, None]
        self.right = sums(self.of_row, rows.count * self.weight * rows.credit)[:, None]

    def by_listener(self, per_cell: Floats) -> Floats:
        return np.add.reduceat(per_cell, self.starts)


class _Likelihood:
    """The likelihood of each listener's answers if their curve, of a given shape, lay at each of
    some positions (listeners, nodes) along the ladder."""

    def __init__(self, cells: _Cells, shape: Floats, positions: Floats) -> None:
        apart = cells.ease - positions[cells.listener]
        share, gradient = model.share_at(np.append(0.0, shape), apart)
        self.p = p = np.clip(cells.chance + (1 - cells.chance) * share, 1e-12, 1 - 1e-12)
        self.gradient = gradient[..., _SHAPE] * (1 - cells.chance)[..., None]
        self.pull = self.gradient / (p * (1 - p))[..., None]
        wrong = cells.trials - cells.right
        self.log = cells.by_listener(cells.right * np.log(p) + wrong * np.log1p(-p))
        self.score = cells.by_listener(self.pull * (cells.right - cells.trials * p)[..., None])


class _Posterior:
    """The posterior distribution of each listener's position along the ladder, given the shared
    parameters, on quadrature nodes around `centre` that are scaled by `spread`."""

    def __init__(self, cells: _Cells, parameters: Floats, centre: Floats, spread: Floats) -> None:
        self.cells, self.parameters = cells, parameters
        positions = centre[:, None] + spread[:, None] * _NODES
        self.likelihood = _Likelihood(cells, parameters[_SHAPE], positions)
        sd = np.exp(parameters[_SD])
        self.z = z = (positions - parameters[0]) / sd
        joint = self.likelihood.log + (_NODES**2 - z**2) / 2
        joint += np.log(_NODE_WEIGHTS * spread[:, None] / sd)
        marginal = logsumexp(joint, axis=1)
        self.weights = np.exp(joint - marginal[:, None])
        self.centre, found = _moments(positions, self.weights)
        self.spread = np.maximum(found, spread / 2)  # nodes that missed a peak close in on it
        # A gamma prior of shape 2 keeps the standard deviation off zero (Chung et al., 2013).
        away = parameters - _PRIOR_MEAN
        self.log_density = marginal.sum() - _PRIOR_PRECISION @ away**2 / 2 + parameters[_SD] - sd
        self.prior_score = -_PRIOR_PRECISION * away + np.eye(_SD + 1)[_SD] * (1 - sd)
        at_nodes = np.dstack([z / sd, self.likelihood.score, z**2 - 1])
        self.scores = np.einsum("ln,lnp->lp", self.weights, at_nodes)
        self.deviations = at_nodes - self.scores[:, None]

    def covariance(self) -> Floats:
        """The inverse of the information, by Louis's (1982) formula, made positive definite."""
        sd, z, weights = np.exp(self.parameters[_SD]), self.z, self.weights
        information = np.diag(_PRIOR_PRECISION)
        mass = (self.cells.trials * weights[self.cells.listener]).reshape(-1, 1)
        pull, gradient = (
            x.reshape(-1, _SD - 1) for x in (self.likelihood.pull, self.likelihood.gradient)
        )
        information[_SHAPE, _SHAPE] += (mass * pull).T @ gradient
        information[0, 0] += len(z) / sd**2
        information[[0, _SD], [_SD, 0]] += 2 * (weights * z).sum() / sd
        information[_SD, _SD] += 2 * (weights * z**2).sum() + sd
        information -= np.einsum("ln,lnp,lnq->pq", weights, self.deviations, self.deviations)
        sizes, axes = np.linalg.eigh(information)
        return axes / np.maximum(np.abs(sizes), _PRIOR_PRECISION[0]) @ axes.T


@dataclass(frozen=True)
class ListenersFit:
    """The fit of listeners on adaptive tracks: their shared curve, placed at their mean
    position."""

    fit: model.Fit
    """Its `influence` is the identity, for errors that are those of the parameters themselves."""
    errors: Floats
    """(rows, 5): what each row adds to the error of each parameter."""
    offsets: Floats
    """(rows,): how much more ease the row's listener needs than the mean listener."""
    cells: _Cells

    def own_fits(self) -> dict[int, model.Fit]:
        """Each listener's own curve, by their code: the shared shape, where their own trials put
        it.

        That is the mean of the likelihood (King-Smith et al., 1994), with no pull to the others.
        """
        shape = self.fit.parameters[_SHAPE]
        positions = _own_range(self.cells, _TAIL_LOGITS / np.exp(shape[0]), 401)
        likelihood = _Likelihood(self.cells, shape, positions)
        weights = softmax(likelihood.log, axis=1)
        centres, spreads = _moments(positions, weights)
        by_shape = np.einsum(
            "ln,ln,lnp->lp", weights, positions - centres[:, None], likelihood.score
        )
        fits, shape_covariance = {}, (self.fit.covariance + self.fit.prior)[_SHAPE, _SHAPE]
        for code, centre, spread, moves in zip(
            self.cells.codes.tolist(), centres, spreads, by_shape, strict=True
        ):
            of_shape = np.vstack([moves, np.eye(_SD - 1)])
            covariance = of_shape @ shape_covariance @ of_shape.T
            covariance[0, 0] += spread**2
            parameters, jacobian = _as_curve(np.append(centre, shape))
            covariance = jacobian @ covariance @ jacobian.T
            fits[code] = model.Fit(parameters, np.eye(_SD), covariance, np.zeros((_SD, _SD)))
        return fits


def fit_listeners(rows: Rows, ease: Floats) -> ListenersFit:
    """Fit the trials of one or more listeners. `ease` is each row's level on the model's scale."""
    cells = _Cells(rows, ease)
    posterior = _maximise(cells)
    covariance = posterior.covariance()
    parameters, jacobian = _as_curve(posterior.parameters)
    to_curve = jacobian @ covariance[:_SD]

    # How a listener's score moves with one answer: directly, and by moving their position.
    likelihood, weights = posterior.likelihood, posterior.weights[cells.listener]
    logit = np.log(likelihood.p / (1 - likelihood.p))
    moves = np.einsum("cn,cnp->cp", weights * logit, posterior.deviations[cells.listener])
    moves[:, _SHAPE] += np.einsum("cn,cnp->cp", weights, likelihood.pull)
    per_answer = (moves @ to_curve.T)[cells.of_row] * cells.weight[:, None]
    p = (weights * likelihood.p).sum(axis=1)[cells.of_row]
    errors = per_answer * (rows.count * (rows.credit - p))[:, None]

    # The rest of a listener's influence is how they differ from the others. Their rows share it.
    listener = cells.listener[cells.of_row]
    rest = (posterior.scores - posterior.scores.mean(axis=0)) @ to_curve.T
    np.subtract.at(rest, listener, errors)
    errors += rest[listener] * (rows.count / sums(listener, rows.count)[listener])[:, None]

    independent = (per_answer.T * (rows.count * p * (1 - p))) @ per_answer
    fit = model.Fit(parameters, np.eye(_SD), independent, to_curve * _PRIOR_PRECISION @ to_curve.T)
    offsets = (posterior.centre - posterior.parameters[0])[listener]
    return ListenersFit(fit, errors, offsets, cells)


def _maximise(cells: _Cells) -> _Posterior:
    """Find the parameters of greatest posterior density by Newton's method with step halving. The
    quadrature nodes follow the listeners' positions from step to step."""
    posterior = _first_guess(cells)
    for _ in range(_MAX_STEPS):
        nodes = posterior.centre, posterior.spread
        here = _Posterior(cells, posterior.parameters, *nodes)
        score = here.scores.sum(axis=0) + here.prior_score
        step = here.covariance() @ score
        if step @ score < 1e-6 and np.allclose(here.spread, nodes[1], rtol=0.01, atol=0):
            return here
        step /= max(1.0, 2 * np.abs(step).max())
        for halvings in range(12):
            posterior = _Posterior(cells, here.parameters + step / 2**halvings, *nodes)
            if posterior.log_density >= here.log_density - 1e-9:
                break
    return posterior


def _first_guess(cells: _Cells) -> _Posterior:
    """Starting values for the fit: the likeliest of four slopes, with each listener's position
    among the levels that they heard."""
    positions = _own_range(cells, 0.1, 31)
    shapes = [_PRIOR_MEAN[_SHAPE] + [steeper, 0, 0, 0] for steeper in (-1, 0, 1, 2)]
    logs = [_Likelihood(cells, shape, positions).log for shape in shapes]
    best = int(np.argmax([logsumexp(log, axis=1).sum() for log in logs]))
    centre, spread = _moments(positions, softmax(logs[best], axis=1))
    spread = np.maximum(spread, (positions[:, 1] - positions[:, 0]) / 2)
    sd = np.sqrt(centre.var() + (spread**2).mean())
    return _Posterior(cells, np.r_[centre.mean(), shapes[best], np.log(sd)], centre, spread)


def _own_range(cells: _Cells, beyond: float, steps: int) -> Floats:
    """Candidate positions for each listener's curve, of shape (listeners, steps): evenly spaced
    across the levels that they heard, and a distance `beyond` both ends."""
    ease = np.clip(cells.ease[:, 0], -1, 1)
    low, high = (end.reduceat(ease, cells.starts) for end in (np.minimum, np.maximum))
    return np.linspace(low - beyond, high + beyond, steps, axis=1)


def _moments(positions: Floats, weights: Floats) -> tuple[Floats, Floats]:
    mean = (weights * positions).sum(axis=1)
    return mean, np.sqrt((weights * (positions - mean[:, None]) ** 2).sum(axis=1))


def _as_curve(parameters: Floats) -> tuple[Floats, Floats]:
    """A position and a shape as the parameters of `model`, and the Jacobian of that change."""
    position, steepness = parameters[0], np.exp(parameters[1])
    jacobian = np.eye(_SD)
    jacobian[0, :2] = -steepness, -steepness * position
    return np.append(-steepness * position, parameters[_SHAPE]), jacobian
