"""The trial table: the one thing that listeners write and analyses read."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard

import polars as pl

from logatome.corpus.words import ONE_SET, REJECTION
from logatome.errors import LogatomeError, did_you_mean, some_of
from logatome.tables.write import as_written, literal_name

HUMAN = "human"
MACHINE = "machine"
HUMANS = "humans"
"""The listener under whose name all people are pooled."""

CLEAN = "clean"
"""The one condition of a study or a table that names none."""

WRONG = "(wrong)"
"""The response of a wrong trial in a table that says only whether each answer was right."""

HEARD_TWICE = "heard twice"
"""In `excluded_because`: the reason for leaving out one trial, and not its listener."""

SCHEMA = pl.Schema(
    {
        "listener": pl.String,  # null in tallies that name no listener
        "kind": pl.String,  # HUMAN or MACHINE
        "file": pl.String,
        "talker": pl.String,
        "word": pl.String,
        "response": pl.String,  # a word's id, or the rejection `*`
        "condition": pl.String,
        "level": pl.Float64,  # null off a ladder, and for the quiet end of an imported one
        "count": pl.Int64,
        "stimulus": pl.String,  # the digest; null for imported answers
        "draw": pl.Int64,  # which draw of the noise a machine heard, from 1; people hear the first
        "prediction": pl.Boolean,  # true for the trials of a predictor, which stands for people
        "set": pl.String,
        "alternatives": pl.Int64,  # how many words there were to choose from
        "target": pl.String,  # the target phone of the word, or else the word
        "response_target": pl.String,  # the same for the response; `*` for a rejection
        "fold": pl.String,
        "session": pl.Int64,  # from 1
        "track": pl.String,  # names one of a listener's adaptive tracks in a condition
        "trial": pl.Int64,  # from 1 within the session
        "rt_ms": pl.Float64,  # from the end of the sound
        "button_row": pl.Int64,  # of the button pressed, from 1, as laid out on the screen
        "button_column": pl.Int64,
        "word_row": pl.Int64,  # of the right button
        "word_column": pl.Int64,
        "interrupted": pl.Boolean,  # cut off or heard again
        "heard_twice": pl.Boolean,  # played again after an interruption
        "underrun": pl.Boolean,  # the browser reported a gap in the playback, in or near the sound
        "faulty": pl.Boolean,  # a person has confirmed that the recording is faulty
        "excluded_because": pl.String,  # why the study excludes this listener, or HEARD_TWICE
        "words_sampled": pl.Boolean,  # the study declares its words a sample
        "tally_listener_sd": pl.Float64,  # how much it takes the listeners behind tallies to differ
    }
)
"""Every trial table has these columns, null where unknown. Further columns are attributes: text."""

NEVER_NULL = (
    *("kind", "word", "response", "condition", "count"),
    *("set", "alternatives", "target", "response_target"),
)

CODED = pl.Categorical(pl.Categories("names", "logatome"))
"""The type of a column of names that `coded` has numbered. It reads and sorts as text does."""

LEFT_OUT = (
    pl.coalesce(pl.col("^faulty$"), False)
    | pl.coalesce(pl.col("^excluded_because$"), pl.lit(None, pl.String)).is_not_null()
)
"""Whether a trial is in no figure: its recording is faulty, or it or its listener is excluded."""

OF_EXCLUDED_LISTENER = (pl.col("excluded_because") != HEARD_TWICE).fill_null(False)
"""Whether a trial is left out because its listener is."""


def without_left_out(trials: pl.DataFrame) -> pl.DataFrame:
    """The trials without those of faulty recordings, and without excluded ones."""
    return trials.remove(LEFT_OUT) if trials.select(LEFT_OUT.any()).item() else trials


def coded(trials: pl.DataFrame) -> pl.DataFrame:
    """The table with a number in place of each name. That takes a quarter of the memory, and is
    several times as quick to compare, group and join. Every analysis takes either form.

    `track` is text here. Only `analysis.tracks.prepared` codes it, as the mark of its search.
    """
    table = trials.cast({pl.String: CODED})
    table = table.with_columns(pl.col("^track$").cast(pl.String))
    return table.rechunk()  # joins and sorts are many times slower on a table that lies in pieces


def with_constants(trials: pl.DataFrame) -> pl.DataFrame:
    """The table with a constant for each column that is often, and here, the same in all rows.
    Polars needs no memory for a constant, and no time to copy it."""
    usual = pl.col("count", "alternatives", "set")
    is_same = trials.select((usual == usual.first()).all(ignore_nulls=False)).row(0, named=True)
    return trials.with_columns(
        pl.lit(trials.select(pl.first(name)).item(), trials.schema[name]).alias(name)
        for name in is_same
        if is_same[name]
    )


def decoded(table: pl.DataFrame) -> pl.DataFrame:
    """The table with its names as text, which is how results and users have them."""
    return table.cast({CODED: pl.String})


def has_types(trials: pl.DataFrame, names: Iterable[str]) -> bool:
    """Whether the table has these columns with the types of `SCHEMA`, `coded` or not."""
    types = {name: pl.String if kind == CODED else kind for name, kind in trials.schema.items()}
    return all(types.get(name) == SCHEMA[name] for name in names)


class StimulusKey(NamedTuple):
    """Names one stimulus: a recording, in a condition, at a level (None without a ladder)."""

    file: str
    condition: str
    level: float | None


def attribute_columns(trials: pl.DataFrame) -> list[str]:
    """The columns that hold attributes of talkers, recordings, words and listeners."""
    return [name for name in trials.columns if name not in SCHEMA]


def complete(rows: pl.DataFrame) -> pl.DataFrame:
    """A trial table from rows that have at least `word` and `response`.

    What is missing gets its default: people, one trial a row, the clean condition, one closed
    set of all the words that were spoken or answered, and each word as its own target.
    Columns that are `coded` stay so.
    """

    def kind_of(name: str) -> pl.DataType:
        return CODED if schema.get(name) == CODED else SCHEMA.get(name, pl.String())

    schema = rows.schema
    trials = rows.select(
        *(
            (pl.col(name) if name in rows.columns else pl.lit(None)).cast(kind_of(name)).alias(name)
            for name in SCHEMA
        ),
        *(rows[name].cast(kind_of(name)) for name in attribute_columns(rows)),
    )
    defaults = {"kind": HUMAN, "condition": CLEAN, "count": 1, "set": ONE_SET}
    trials = trials.with_columns(
        *(_filled(trials, name, pl.lit(value)) for name, value in defaults.items()),
        _filled(trials, "target", pl.col("word")),
        pl.when(pl.col("level") == 0).then(0.0).otherwise("level").alias("level"),  # never -0
    )
    for name, default in (("response_target", _response_target), ("alternatives", _alternatives)):
        if trials[name].has_nulls():
            trials = trials.with_columns(_filled(trials, name, default(trials)))
    return trials


def _filled(trials: pl.DataFrame, name: str, default: pl.Expr) -> pl.Expr:
    """A column with `default` in its empty cells. It is copied only if some are filled and some are
    not, since Polars needs no memory for a constant, or for a second name of a column."""
    empty = trials.select(name).null_count().item()
    if empty == len(trials):
        return default.cast(trials.schema[name]).alias(name)
    return pl.col(name).fill_null(default) if empty else pl.col(name)


def _response_target(trials: pl.DataFrame) -> pl.Expr:
    """The target of each response: that which it has where it is the spoken word."""
    if trials["target"].equals(trials["word"]):
        return pl.col("response")
    spoken = trials.select("set", response="word", _own="target")
    targets = dict(spoken.drop("set").unique(maintain_order=True).iter_rows())
    # One word may stand in several closed sets, with another target in each.
    in_set = spoken.unique(keys := ["set", "response"], keep="last")
    own = trials.select(keys).join(in_set, keys, "left", maintain_order="left")["_own"]
    return pl.coalesce(own, pl.col("response").replace(targets))


def _alternatives(trials: pl.DataFrame) -> pl.Expr:
    """The number of words that were spoken or answered in each trial's closed set."""
    answered = pl.col("response").filter(~pl.col("response").is_in([REJECTION, WRONG]))
    offered = pl.col("word").append(answered)
    if trials.select(pl.n_unique("set")).item() == 1:
        return pl.lit(trials.select(offered.n_unique()).item())
    return offered.n_unique().over("set")


def as_polars(frame: Any) -> pl.DataFrame:
    """A Polars or pandas frame as a Polars one, in which NaN is null. It needs no pyarrow.

    A pandas index that has a name becomes a column. Columns of lists or records are dropped.
    """
    if not isinstance(frame, pl.DataFrame):
        if not hasattr(frame, "iloc") or frame.ndim != 2:
            raise LogatomeError(
                f"A Polars or pandas data frame is needed here, but this is a "
                f"{type(frame).__name__}. A file is read with `logatome.read_trials`."
            )
        index = [name for name in frame.index.names if name is not None and name not in frame]
        frame = frame.reset_index(index) if index else frame
        if len(twice := frame.columns[frame.columns.map(str).duplicated()]):
            raise LogatomeError(f'Two columns of the data frame are called "{twice[0]}".')
        frame = pl.DataFrame({_text(name): _from_pandas(cells) for name, cells in frame.items()})
    plain = (c for c in frame if not (c.dtype.is_nested() or c.dtype.is_object()))
    filled = (cells.fill_nan(None) if cells.dtype.is_float() else cells for cells in plain)
    return pl.DataFrame({literal_name(cells.name): cells for cells in filled})


def _text(value: object) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _from_pandas(cells: Any) -> pl.Series:
    if (values := cells.to_numpy()).dtype.kind in "biuf":
        return pl.Series(values)
    texts = (None if absent else _text(v) for v, absent in zip(values, cells.isna(), strict=True))
    return pl.Series(texts, dtype=pl.String)


def as_text(cells: pl.Series) -> pl.Series:
    """A column of any type as text. Whole numbers lose their `.0`: the word 1.0 is the word 1."""
    if cells.dtype.is_float():
        return cells.cast(pl.String).str.strip_suffix(".0")
    return cells.dt.to_string() if cells.dtype.is_temporal() else cells.cast(pl.String)


def _refuse(cells: pl.Series, bad: pl.Series, needed: str) -> None:
    if bad.any():
        row = bad.arg_true()[0]
        found = "nothing" if cells[row] is None else f'"{str(cells[row])[:60]}"'
        raise LogatomeError(
            f'The column "{cells.name}" of a trial table needs {needed}, but row {row} (from 0) '
            f"has {found}. If the column means something else, rename it."
        )


def _typed(cells: pl.Series) -> pl.Series:
    """A column in the type that `SCHEMA` gives it, or else as text."""
    kind = SCHEMA.get(cells.name, pl.String())
    if not (kind.is_numeric() and cells.dtype.is_numeric()):
        cells = as_text(cells).replace("", None)
    if kind == pl.String:
        return cells
    if kind == pl.Boolean:
        flags = {"true": True, "1": True, "false": False, "0": False}
        values = cells.str.to_lowercase().replace_strict(flags, default=None, return_dtype=kind)
        _refuse(cells, cells.is_not_null() & values.is_null(), "true or false")
        return values
    values = cells.cast(pl.Float64, strict=False)
    _refuse(cells, cells.is_not_null() & ~values.is_finite().fill_null(False), "numbers")
    if kind == pl.Int64:
        least = 1 if cells.name == "alternatives" else 0
        bad = (values % 1 != 0) | ~values.is_between(least, 10**9)
        _refuse(cells, bad, f"whole numbers from {least} to 1,000,000,000")
    return values.cast(kind)


def is_complete(frame: Any) -> TypeGuard[pl.DataFrame]:
    """Whether this is a Polars frame with all the columns of `SCHEMA`, typed and filled."""
    return (
        isinstance(frame, pl.DataFrame)
        and SCHEMA.items() <= frame.schema.items()
        and is_filled(frame)
    )


def is_filled(trials: pl.DataFrame) -> bool:
    """Whether the columns of `NEVER_NULL` have no empty cell."""
    # `trials[name]` would write out a constant column, and the table would then keep that copy.
    return not any(trials.select(NEVER_NULL).null_count().row(0))


def as_trials(frame: Any) -> pl.DataFrame:
    """A complete trial table from a Polars or pandas frame that has `word` and `response`.

    Numbers and categories serve as words, and NaN counts as missing. Rows without a response
    are left out with a warning. Missing columns get the defaults of `complete`. A table that
    is complete already is returned as it is.
    """
    if is_complete(frame):
        return frame
    rows = as_polars(frame)
    for name in ("word", "response"):
        if name not in rows.columns:
            hint = did_you_mean(name, rows.columns) or f" It has: {some_of(rows.columns, most=20)}."
            raise LogatomeError(f'The data frame has no column "{name}".{hint}')
    rows = pl.DataFrame([_typed(cells) for cells in rows if cells.name])
    answered = rows["response"].is_not_null()
    _refuse(rows["word"], answered & rows["word"].fill_null(REJECTION).eq(REJECTION), "a word")
    if "count" in rows.columns:
        _refuse(rows["count"], answered & rows["count"].is_null(), "a count")
    if "kind" in rows.columns:
        _refuse(rows["kind"], ~rows["kind"].is_in([HUMAN, MACHINE]), f'"{HUMAN}" or "{MACHINE}"')
    if not answered.all():
        left_out = f"{(~answered).sum():,} of {len(rows):,} rows had no response and were left out."
        warnings.warn(left_out, stacklevel=2)
    nameless = (pl.col("kind") == MACHINE) & pl.col("listener").is_null()
    return (
        complete(rows.filter(answered).rechunk())
        .with_columns(listener=pl.when(nameless).then(pl.lit(MACHINE)).otherwise("listener"))
        .filter(pl.col("count") > 0)
    )


def read_trials_csv(path: Path) -> pl.DataFrame:
    """The trial table in a `trials.csv` that `write_csv` wrote, at any size and with no guess."""
    try:
        rows = pl.read_csv(path, schema_overrides=dict(SCHEMA), infer_schema=False, glob=False)
    except (pl.exceptions.PolarsError, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise LogatomeError(f"{path}: cannot be read as a trials.csv ({cause}).") from None
    for name in NEVER_NULL:
        if name not in rows.columns or rows[name].has_nulls():
            raise LogatomeError(f'{path}: the column "{name}" is missing or has empty cells.')
    quoted = [c.name for c in rows.select(pl.col(pl.String)) if c.str.starts_with("'").any()]
    rows = rows.with_columns(as_written(pl.col(name)).alias(name) for name in quoted)
    rows.columns = pl.select(as_written(pl.lit(pl.Series(rows.columns)))).to_series().to_list()
    return complete(rows)
