"""`logatome render`: the stimuli as WAV files."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from logatome import workers
from logatome.audio.files import pcm_to_wav
from logatome.corpus.model import Corpus, Recording
from logatome.stimuli.dips import dips_under_word_db
from logatome.stimuli.names import refuse_shared_names, stimulus_name
from logatome.stimuli.protocol import level_text
from logatome.stimuli.renderer import Renderer, StoredStimuli, stored_or_rendered
from logatome.storage.atomic import safe_name, safe_path
from logatome.storage.publishing import publishing
from logatome.study.study import Study, open_study
from logatome.tables.write import write_csv
from logatome.trials import StimulusKey

FOLDER = "stimuli"
TABLE = "stimuli.csv"

_CHUNK = 32
_SCHEMA = {
    "file": pl.String,
    "condition": pl.String,
    "level": pl.Float64,
    "path": pl.String,
    "duration_s": pl.Float64,
    "achieved_snr_db": pl.Float64,
    "gain_db": pl.Float64,
    "headroom_db": pl.Float64,
    "seed": pl.Int64,
    "stimulus": pl.String,
    "masker": pl.String,
    "note": pl.String,
    "snr_under_word_db": pl.Float64,
}


@dataclass(frozen=True)
class Rendered:
    """The WAV files that `render` wrote, and their table."""

    folder: Path
    table_path: Path
    table: pl.DataFrame
    """A row for each stimulus."""
    notes: tuple[str, ...]


def render(
    study: Study | str | Path,
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    conditions: str | Sequence[str] | None = None,
) -> Rendered:
    """Write the stimuli as WAV files, and a table of the SNR, gain and digest of each.

    They replace all that the last render wrote, once every one of them is ready.

    Parameters
    ----------
    study
        A `Study`, a study file, or its folder.
    out, jobs
        The folder for results and the number of cores, as for `run`.
    conditions
        The name of the condition to write, or a list of names; by default all.

    Returns
    -------
    Rendered
        The `folder` of the WAV files, and the `table` with a row for each.

    Examples
    --------
    >>> import numpy as np
    >>> audio = np.random.default_rng(0).normal(0, 0.05, (4, 4000))
    >>> corpus = {"audio": audio, "rate_hz": 8000, "word": ["ba", "pa", "ba", "pa"],
    ...           "talker": ["ann", "ann", "bob", "bob"]}
    >>> noise = [{"type": "noise", "kind": "white", "snr_db": [-6, 0]}]
    >>> rendered = logatome.render(logatome.Study(corpus=corpus, conditions={"noise": noise}))
    >>> len(rendered.table), rendered.table["path"][0]
    (8, 'stimuli/noise/-6/0.wav')
    """
    conditions = [conditions] if isinstance(conditions, str) else conditions
    with open_study(study, out=out, jobs=jobs) as opened:
        wanted = {opened.condition(name).name for name in conditions or opened.conditions}
        names = [name for name in opened.conditions if name in wanted]
        recordings = opened.corpus.recordings
        notes = opened.stimulus_notes(names)
        with publishing(opened.out, "render") as staging:
            refuse_shared_names(recordings, staging)
            parts = [pl.DataFrame(schema=_SCHEMA)]
            for name in names:
                renderer = opened.renderer(name)
                parts += workers.map_chunks(
                    partial(_write, opened.corpus, renderer, opened.stored, staging),
                    recordings,
                    size=_CHUNK,
                    title=f"Writing {name}",
                    portable=renderer.chain.portable,
                )
            table = pl.concat(parts)
            write_csv(table, staging / TABLE)
        return Rendered(opened.out / FOLDER, opened.out / TABLE, table, tuple(notes))


def _write(
    corpus: Corpus,
    renderer: Renderer,
    stored: StoredStimuli,
    out: Path,
    recordings: Sequence[Recording],
) -> pl.DataFrame:
    name, rows, made = renderer.condition.name, [], set()
    maskers = " ".join(renderer.masker_digests) or None
    dips_db = {r.file: dips_under_word_db(renderer, corpus, r) for r in recordings}
    for level in renderer.condition.levels:
        folder = out / FOLDER / safe_name(name) / ("" if level is None else level_text(level))
        for recording in recordings:
            frozen = stored.get(StimulusKey(recording.file, name, level))
            stimulus = stored_or_rendered(frozen, renderer, corpus, recording, level)
            facts, note = stimulus, None
            if frozen:
                facts, note = renderer.render(corpus, recording, level), "frozen"
                if facts.digest != stimulus.digest:
                    facts, note = stimulus, "frozen, and not what would be rendered now"
            elif maskers and stimulus.snr_db is None:
                note = "silent recording: noise alone"
            path = safe_path(folder, stimulus_name(recording.file))
            if path.parent not in made:
                path.parent.mkdir(parents=True, exist_ok=True)
                made.add(path.parent)
            path.write_bytes(pcm_to_wav(stimulus.pcm, stimulus.rate_hz))
            known = facts.gain_db is not None
            snr_db, dip_db = facts.snr_db, dips_db[recording.file][level]
            rows.append(
                (
                    *(recording.file, name, level, path.relative_to(out).as_posix()),
                    round(len(stimulus.pcm) / stimulus.rate_hz, 6),
                    *(_rounded(facts.snr_db), _rounded(facts.gain_db)),
                    _rounded(renderer.headroom_db) if known else None,
                    *(facts.seed, stimulus.digest, maskers if known else None, note),
                    None if snr_db is None or dip_db is None else _rounded(snr_db + dip_db),
                )
            )
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row")


def _rounded(db: float | None) -> float | None:
    return None if db is None else round(db, 3) + 0.0
