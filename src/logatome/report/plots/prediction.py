"""The plot of a predictor's accuracy on each word against people's."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import polars as pl

from logatome.analysis.curves.fitting import fit_curves
from logatome.analysis.curves.rows import require
from logatome.analysis.estimate import Undefined
from logatome.analysis.groups import Frame, of_side, predictors, sides, trial_table
from logatome.analysis.prediction import WordAgreement, word_agreement
from logatome.errors import LogatomeError
from logatome.report.drawing.axes import to_axes
from logatome.report.drawing.chart import (
    MAX_LABELS,
    SOFT,
    Layer,
    Line,
    Marks,
    Panel,
    Style,
    Text,
    numbered_style,
)
from logatome.report.plots.arguments import on_ladder, people_name
from logatome.report.plots.scales import number_axis
from logatome.report.wording import two_places
from logatome.trials import HUMANS

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def agreement_panel(
    found: WordAgreement, style: Style, label: Callable[[str], str], people: str, ladder: str = ""
) -> Panel:
    """A dot for each word, named by `label` if the words are few. `people` is what the listeners
    are called."""
    words = found.words["word"]
    heard, predicted = 100 * found.words["human_accuracy", "predicted_accuracy"].to_numpy().T
    layers: list[Layer] = [Line([0, 100], [0, 100], SOFT, 0.7, ":"), Marks(heard, predicted, style)]
    if len(words) <= MAX_LABELS:
        for word, x, y in zip(words, heard, predicted, strict=True):
            layers.append(Text(x, y, label(word), shift_pt=(4, 4)))
    return Panel(
        number_axis(f"{people}, correct (%)", -2, 102),
        number_axis("Predicted (%)", -2, 102),
        layers,
        (f"{ladder}: " if ladder else "") + f"r = {two_places(float(found.correlation))}",
        height_pt=None,
        narrowest_pt=190,
        widest_pt=230,
    )


def prediction(
    trials: Frame | WordAgreement,
    *,
    condition: str | None = None,
    predictor: str | None = None,
    ax: "Axes | None" = None,
    label: Callable[[str], str] = str,
    style: Style | None = None,
) -> "Axes":
    """Plot a predictor's accuracy on each word against people's, near their thresholds.

    Parameters
    ----------
    trials
        A Polars or pandas frame with the trials of people and of a predictor on one ladder.
    condition
        The name of the ladder. By default the first that people heard.
    predictor
        The name of the machine. By default the first whose trials are marked as a `prediction`.
    ax
        The Matplotlib axes to draw on. By default a new figure is made with pyplot.
    label
        A function from a word to the text beside its dot.
    style
        The colour and marker of the dots.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> ax = logatome.plot.prediction(logatome.simulated_trials())
    >>> sorted(text.get_text() for text in ax.texts)
    ['b', 'd', 'g', 'k', 'p', 't']
    """
    found = (
        trials
        if isinstance(trials, WordAgreement)
        else _by_word(trials := trial_table(trials), condition, predictor)
    )
    style = style or numbered_style("", 0)
    return to_axes(agreement_panel(found, style, label, people_name(trials)), ax)


def _by_word(trials: pl.DataFrame, condition: str | None, predictor: str | None) -> WordAgreement:
    predictor = predictor or next(iter(predictors(trials)), "predictor")
    for side in (HUMANS, predictor):
        require(side, sides(trials), "side")
    humans, *people = on_ladder(fit_curves(of_side(trials, HUMANS), each_person=True), condition)
    [predicted] = on_ladder(fit_curves(of_side(trials, predictor)), humans.condition)
    if isinstance(found := word_agreement(trials, humans, predicted, people), Undefined):
        raise LogatomeError(f"The prediction by word is {found}.")
    return found
