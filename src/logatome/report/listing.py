"""The trials behind the cells of the matrices, and the sounds that the page carries for them."""

import base64
import io
from collections.abc import Iterable
from functools import cache

import numpy as np
import polars as pl
import soundfile
from PIL import Image

from logatome.analysis.confusions import Confusions
from logatome.audio.features.spectrogram import RANGE_DB, spectrogram
from logatome.audio.files import Pcm
from logatome.report.blocks import Example
from logatome.report.context import Context
from logatome.report.naming import Labels
from logatome.trials import StimulusKey

MAX_LINES = 50_000
"""Of all lists together. A line is one response to one stimulus, however many gave it."""

_STIMULUS = "file", "condition", "level"
_IS_RIGHT = pl.col("row") == pl.col("column")
_IS_FIRST_DRAW = (pl.col("draw").fill_null(1) == 1).alias("first_draw")
_MAX_NAMES = 6
_SOUNDS_OF_RIGHT_ANSWERS = 2
_ERRORS_PER_RIGHT_ANSWER = 8
"""Where room is short, a cell of errors lists this many lines for each line of a diagonal cell."""

MAX_BYTES = 10_000_000
"""What all sounds together may add to the page."""

_COLUMNS = 200
_STEP_DB = 3
"""Between the greys of a spectrogram. Few greys make a small file."""


class PageSounds:
    """The stimuli that the page carries as FLAC, each stored once, up to `MAX_BYTES` in all."""

    def __init__(self, context: Context) -> None:
        self.encoded: list[str] = []
        self._render = context.stimulus
        self._levels = {name: info.levels for name, info in context.conditions.items()}
        self._keys: dict[StimulusKey, int] = {}
        self._room = MAX_BYTES

    @property
    def is_open(self) -> bool:
        """Whether more sounds can be added."""
        return self._render is not None and self._room > 0

    @property
    def files(self) -> list[str]:
        """The recording of each stimulus that the page carries."""
        return [key.file for key in self._keys]

    def key(self, stimulus: StimulusKey) -> int | None:
        """The number under which the page carries this stimulus, or None if it does not."""
        return self._keys.get(stimulus)

    def add(self, stimulus: StimulusKey) -> None:
        """Store a stimulus if there is room, and the study makes stimuli at its level."""
        levels = self._levels.get(stimulus.condition)
        is_made = levels is None or stimulus.level in levels
        is_wanted = self.is_open and is_made and stimulus not in self._keys
        if self._render and is_wanted and (sound := self._render(*stimulus)):
            self._store(stimulus, *sound)

    def example(self, stimulus: StimulusKey, label: str) -> Example | None:
        """Store a stimulus and draw its spectrogram, if there is room."""
        if not (self._render and self.is_open and (sound := self._render(*stimulus))):
            return None
        pcm, rate_hz = sound
        key = self._store(stimulus, pcm, rate_hz)
        if key is None:
            return None
        return Example(
            label,
            stimulus.file,
            key,
            _spectrogram(pcm, rate_hz),
            len(pcm) / rate_hz,
            rate_hz / 2000,
        )

    def _store(self, stimulus: StimulusKey, pcm: Pcm, rate_hz: int) -> int | None:
        if not len(pcm):
            return None
        flac = io.BytesIO()
        soundfile.write(flac, pcm, rate_hz, format="FLAC", subtype="PCM_16")
        text = base64.b64encode(flac.getvalue()).decode()
        self._room -= len(text)
        if self._room < 0:
            return None
        self._keys[stimulus] = len(self.encoded)
        self.encoded.append(text)
        return self._keys[stimulus]


def _spectrogram(pcm: Pcm, rate_hz: int) -> str:
    """A PNG image in base 64, from white to black over the 60 dB below the strongest point."""
    png = io.BytesIO()
    steps = np.round(spectrogram(pcm, rate_hz, columns=_COLUMNS)[::-1] / -_STEP_DB)
    greys = 255 * steps * _STEP_DB / RANGE_DB
    Image.fromarray(greys.astype(np.uint8)).save(png, "PNG")
    return base64.b64encode(png.getvalue()).decode()


class TrialLists:
    """The lists of trials that open when the reader clicks a cell of a confusion matrix."""

    def __init__(self, labels: Labels, sounds: PageSounds) -> None:
        self.by_cell: dict[str, list[list[object]]] = {}
        """By "MATRIX ROW COLUMN", the lines of a cell as the page's script shows them."""
        self._labels, self._sounds = labels, sounds
        self._keys: dict[Confusions, int] = {}

    def key(self, matrix: Confusions) -> int | None:
        """Register a matrix, and return its number on the page. None if its trials name neither
        files nor listeners."""
        rows = matrix.source.sample.rows if matrix.source else None
        if rows is None or not (rows["file"].count() or rows["listener"].count()):
            return None
        return self._keys.setdefault(matrix, len(self._keys))

    def put_first(self, matrices: Iterable[Confusions]) -> None:
        """Register these matrices before any other, since the lowest numbers get sounds first."""
        for matrix in matrices:
            self.key(matrix)

    def fill(self) -> str:
        """Fill the lists of trials behind the matrices' cells, and store their sounds in the page.
        Returns a sentence for the reader on how much fitted.

        Room is limited, so every cell gets its first trial and sound before any gets its second.
        """
        if not self._keys:
            return ""
        lines = pl.concat(_lines(number, matrix) for matrix, number in self._keys.items())
        wait = pl.when(_IS_RIGHT).then(_ERRORS_PER_RIGHT_ANSWER).otherwise(1)
        kept = lines.sort(pl.col("turn") * wait, maintain_order=True).head(MAX_LINES)
        wanted = kept.filter("first_draw", ~_IS_RIGHT | (pl.col("turn") < _SOUNDS_OF_RIGHT_ANSWERS))
        # Each matrix has its turn, with the commonest errors first.
        place_in_turn = (-pl.col("in_cell")).rank("ordinal").over("matrix", "turn", _IS_RIGHT)
        wanted = wanted.sort(pl.col("turn") + _IS_RIGHT, place_in_turn, maintain_order=True)
        for stimulus in wanted.select(_STIMULUS).drop_nulls("file").iter_rows():
            if not self._sounds.is_open:
                break
            self._sounds.add(StimulusKey(*stimulus))

        names = pl.col("listeners").list
        more = pl.when(names.len() > _MAX_NAMES).then(
            pl.format(" and {} more", names.len() - _MAX_NAMES)
        )
        shown = pl.concat_str(
            names.head(_MAX_NAMES).cast(pl.List(pl.String)).list.join(", "), more, ignore_nulls=True
        )
        cell = pl.format("{} {} {}", "matrix", "row", "column").alias("cell")
        rows = kept.select(
            cell, "first_draw", "word", "response", "count", shown.replace("", None), *_STIMULUS
        )
        label = cache(self._labels.label)
        for key, is_first, word, response, count, listeners, file, *place in rows.iter_rows():
            sound = self._sounds.key(StimulusKey(file, *place)) if is_first else None
            name = file if is_first or not file else f"{file}, in other draws of the noise"
            line = [sound, name, label(word), label(response), count, listeners]
            self.by_cell.setdefault(key, []).append(line)
        trials = sum(matrix.trials or 0 for matrix in self._keys)
        self._keys.clear()  # which frees the matrices' trials
        return self._contents(int(kept["count"].sum()), trials)

    def _contents(self, listed: int, trials: int) -> str:
        sentences = ["Click a cell to see its trials."]
        if self._sounds.encoded:
            sentences = [
                "Click a cell to see its trials. Those with an orange corner have sounds to play.",
                f"The page carries {len(self._sounds.encoded):,} stimuli, sample for sample: those "
                f"of errors, and of {_SOUNDS_OF_RIGHT_ANSWERS} right answers in each row, at the "
                "study's own levels and in the first draw of any noise.",
                f"Audio is capped at {MAX_BYTES // 10**6} MB"
                + (
                    "."
                    if self._sounds.is_open
                    else ", so some have none: logatome render writes all."
                ),
            ]
        if listed < trials:
            sentences.append(
                f"The lists are capped at {MAX_LINES:,} lines, and hold {listed:,} of {trials:,} "
                "trials."
            )
        return " ".join(sentences)


def _lines(number: int, matrix: Confusions) -> pl.DataFrame:
    """A table of a confusion matrix's trials, with a line for each stimulus and response. `row` and
    `column` give the line's cell, `in_cell` the cell's trials, and `turn` the line's rank there,
    the commonest first."""
    assert matrix.source is not None
    source = matrix.source
    return (
        source.sample.rows.with_columns(row=source.row, column=source.column)
        .group_by(
            "row", "column", *_STIMULUS, "word", "response", _IS_FIRST_DRAW, maintain_order=True
        )
        .agg(pl.sum("count"), listeners=pl.col("listener").drop_nulls().unique(maintain_order=True))
        .sort("first_draw", "count", descending=True, maintain_order=True)
        .with_columns(
            matrix=pl.lit(number),
            turn=pl.int_range(pl.len()).over("row", "column"),
            in_cell=pl.sum("count").cast(pl.Int64).over("row", "column"),
        )
    )
