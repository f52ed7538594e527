"""Scores of rhyme tests: corrected for guessing, for whole words and for phonetic features."""

import polars as pl

from logatome.analysis.accuracy import accuracy
from logatome.analysis.groups import SIDE, Columns, Frame, column_names, trial_table
from logatome.analysis.phonetics import ipa_features
from logatome.corpus.words import REJECTION
from logatome.tables.text import normal
from logatome.trials import WRONG, as_polars, decoded


def corrected_accuracy(trials: Frame, by: Columns = ()) -> pl.DataFrame:
    """The accuracy of each side corrected for guessing, as rhyme tests report it.

    With accuracy p among n words it is (n p - 1) / (n - 1): 0 for a guesser, and 1 for no error.
    A rejection counts as a guess.

    Parameters
    ----------
    trials
        A trial table, or any Polars or pandas frame with the columns `word` and `response`.
    by
        The name of a column, or several. Each combination of their values gets its own rows.

    Returns
    -------
    polars.DataFrame
        The columns of `accuracy`, with `corrected` in its place, from `ci_low` to `ci_high`, and
        the accuracy of guessing as `chance`.

    Examples
    --------
    >>> import polars as pl
    >>> answers = pl.DataFrame({"word": ["veal", "feel"] * 2, "response": ["veal"] * 3 + ["feel"]})
    >>> logatome.corrected_accuracy(answers)["corrected"].to_list()
    [0.5]
    """
    return _corrected(trial_table(trials), by, 1 / pl.col("alternatives"))


def _corrected(trials: pl.DataFrame, by: Columns, chance: pl.Expr) -> pl.DataFrame:
    """Accuracy as a share of the way to 1 from what guessing gives, which is `chance` in each
    trial."""
    table = accuracy(trials, by, credit_rejections=True)
    keys = table.columns[: table.columns.index("trials")]
    guessed = trials.group_by(SIDE, *(pl.col(name) for name in column_names(trials, by))).agg(
        _chance=(chance * pl.col("count")).sum() / pl.sum("count")
    )
    guessed.columns = [*keys, "chance"]
    room = pl.when(pl.col("chance") < 1).then(1 - pl.col("chance"))
    return (
        table.join(decoded(guessed), keys, "left", nulls_equal=True, maintain_order="left")
        .with_columns((pl.col("accuracy", "ci_low", "ci_high") - pl.col("chance")) / room)
        .rename({"accuracy": "corrected"})
    )


def feature_scores(
    trials: pl.DataFrame, by: Columns = (), features: Frame | None = None
) -> pl.DataFrame | None:
    """How well each side keeps each phonetic `feature` of the target, pooled over closed sets that
    differ in their targets. None if no feature parts the words of any set.

    A trial is `correct` if the response has the spoken value of the feature. Only sets with some
    other value count, and the score is corrected for the share of their words that have the same.
    Rejections are left out, and so are sets of which the trials do not show every word.
    """
    answered = trials.filter(~pl.col("response").is_in([REJECTION, WRONG]))
    offered = pl.concat(
        [
            trials.select("set", "word", "target"),
            answered.select("set", word="response", target="response_target"),
        ]
    ).unique(["set", "word"])
    sizes = offered.group_by("set").agg(alternatives=pl.len().cast(pl.Int64))
    answered = answered.join(sizes, ["set", "alternatives"], "semi", maintain_order="left")
    targets = offered["target"].unique()
    table = ipa_features(targets) if features is None else as_polars(features)
    phones, *columns = table.cast(pl.String).iter_columns()
    scores = []
    for column in columns:
        listed = dict(zip(map(normal, phones), column, strict=True))
        value_of = {target: listed.get(normal(target)) for target in targets}
        value, heard = (
            pl.col(name).replace_strict(value_of, return_dtype=pl.String)
            for name in ("target", "response_target")
        )
        alike = offered.filter(value.is_not_null().all().over("set")).select(
            "set", "word", _alike=pl.len().over("set", value) / pl.len().over("set")
        )
        rows = answered.join(alike.filter(pl.col("_alike") < 1), ["set", "word"])
        if len(rows):
            kept = pl.when(value == heard).then("word").otherwise("response")
            found = _corrected(rows.with_columns(response=kept), by, pl.col("_alike"))
            scores.append(found.with_columns(feature=pl.lit(column.name)))
    return pl.concat(scores) if scores else None
