"""`init`: starting a study from a folder of recordings or from a preset."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from shutil import rmtree

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from logatome import cores
from logatome.audio.files import read_audio
from logatome.corpus.copies import name_key
from logatome.corpus.guessing import propose_pattern
from logatome.corpus.lists import read_talkers, read_words, shared_words, words_to_table
from logatome.corpus.model import Recording
from logatome.corpus.presets import hillenbrand, mrt, word_lists
from logatome.corpus.reading import naturally_sorted
from logatome.corpus.sources import from_folder, some_audio_files
from logatome.corpus.words import Word
from logatome.design.folds import FEW_TALKERS
from logatome.errors import LogatomeError, did_you_mean, missing_extra, option, some_of
from logatome.machines.pretrained.settings import extra_is_installed
from logatome.storage.atomic import blaming, write_file
from logatome.study.settings import STUDY_FILE
from logatome.tables.write import write_for_excel

_TALKERS_TO_RECORD = 10


@dataclass(frozen=True)
class _Preset:
    title: str
    template: str = "study"
    words: Sequence[Word] = ()
    pattern: str | None = None


_OLLO_NAMES = "{talker:4}_{word}_{variability}_{m}_{take}_{cs}.wav"
_PRESETS = {
    "hillenbrand": _Preset(
        "Hillenbrand vowels", "hillenbrand", hillenbrand.WORDS, "{talker:3}{word}.wav"
    ),
    "ollo": _Preset("Oldenburg logatomes", "ollo", word_lists.ollo(), _OLLO_NAMES),
    "mrt": _Preset("Modified Rhyme Test", "mrt", mrt.words()),
    "alphabet": _Preset("The alphabet", "alphabet", word_lists.alphabet()),
    "digits": _Preset("Spoken digits", words=word_lists.digits()),
    "logatomes": _Preset("Logatomes"),
}


@dataclass(frozen=True)
class NewStudy:
    """What `init` wrote, and what it read from the names of the files."""

    path: Path
    words: int
    pattern: str | None
    recordings: pl.DataFrame
    """A row for each audio `file`, with the fields that the pattern reads from its name."""
    notes: Sequence[str]
    machines: Sequence[str] = ()
    """The types of the machines that were chosen for this number of talkers."""
    preset: str | None = None
    """The preset that was asked for, or that the names of the files showed."""


def init(
    folder: str | Path,
    *,
    audio: str | Path | None = None,
    pattern: str | None = None,
    preset: str | None = None,
    archive: str | Path | None = None,
    frames: Sequence[str] = (),
    phones: Sequence[str] = (),
    jobs: int | None = None,
) -> NewStudy:
    """Start a study: write a commented study file, with its tables of words and talkers.

    A `words.csv` or `talkers.csv` that is there already is used, and nothing is overwritten.

    Parameters
    ----------
    folder
        The folder of the new study.
    audio
        A folder of recordings.
    pattern
        How to read their names, such as "{talker}_{word}.wav". By default it is guessed.
    preset
        A built-in list of words: "hillenbrand", "ollo", "mrt", "alphabet", "digits" or
        "logatomes". NTIA's names of recordings choose "mrt" by themselves.
    archive
        For "hillenbrand": a ZIP file, a folder or an address from which to take the corpus.
    frames, phones
        For "logatomes": frames such as "a_a", and the phones that fill their gap.
    jobs
        The most cores to use; by default all.

    Returns
    -------
    NewStudy
        The `path` of the study file, the `pattern`, and the `recordings` as it reads them.

    Examples
    --------
    >>> new = logatome.init("digits", preset="digits")
    >>> new.path.name
    'study.toml'
    """
    folder, notes = Path(folder), list[str]()
    if (
        audio
        and preset in (None, "mrt")
        and (ntia := mrt.pattern(some_audio_files(Path(audio))[0]))
    ):
        if not preset:
            notes.append(
                "These are NTIA's names for recordings of the Modified Rhyme Test. "
                + (
                    f"For its words, sets and carrier, start with {option('preset', 'mrt')}."
                    if pattern
                    else "So the study has that test's words, sets and carrier."
                )
            )
        if not pattern:
            preset, pattern = "mrt", ntia
    chosen = _choose_preset(preset, folder, has_audio=audio is not None)
    if (archive and preset != "hillenbrand") or (audio and preset == "hillenbrand"):
        raise LogatomeError(
            f"{option('preset', 'hillenbrand')}, and no other, takes {option('archive')} "
            f"in place of {option('audio')}."
        )
    if (frames or phones) and preset != "logatomes":
        raise LogatomeError(
            f"{option('frames')} and {option('phones')} go with {option('preset', 'logatomes')}."
        )
    words = word_lists.logatomes(frames, phones) if preset == "logatomes" else chosen.words
    with cores.limit(jobs), new_study(folder) as staging:
        if preset == "hillenbrand":
            hillenbrand.fetch(str(archive or hillenbrand.URL), staging)
        source = staging / "audio" if preset == "hillenbrand" else audio and Path(audio)
        known = _known_ids(folder, words)
        recordings = list[Recording]()
        if source:
            pattern = (
                pattern or chosen.pattern or propose_pattern(some_audio_files(source)[0], known)
            )
            recordings, left_out = from_folder(source, pattern, known)
            notes += left_out
        parsed = pl.DataFrame(
            [
                {"file": r.file, "word": r.word, "talker": r.talker, **r.attributes}
                for r in recordings
            ]
        )
        values = {name: naturally_sorted(parsed[name].unique()) for name in parsed.columns[1:]}
        words = words or [Word(name, name) for name in known.get("word") or values["word"]]
        if preset == "mrt" and values:
            recorded = {word.set for word in words if word.id in values["word"]}
            words = [word for word in words if word.set in recorded] or words
        for name, table in _tables(words, values, preset).items():
            if not (staging / name).exists() and not (folder / name).exists():
                write_for_excel(table, staging / name)
        if chosen.words and (folder / "words.csv").exists():
            notes.append("The words.csv that was there is used, not the preset's words.")
        talkers = len(set(map(name_key, values["talker"]))) if values else _TALKERS_TO_RECORD
        machines, advice = _choose_machines(talkers, chosen.template)
        settings = {
            "talkers": talkers,
            "machines": machines,
            "title": chosen.title,
            "audio": _relative(Path(audio), folder) if audio else source and "audio",
            "pattern": pattern,
            "values": values,
            "rate_hz": _rate_hz(recordings),
            "sets": len({word.set for word in words}),
            "carrier": mrt.CARRIER,
        }
        write_file(staging / STUDY_FILE, study_text(chosen.template, settings))
    return NewStudy(
        folder / STUDY_FILE, len(words), pattern, parsed, [*notes, *advice], machines, preset
    )


def _choose_machines(talkers: int, template: str) -> tuple[list[str], list[str]]:
    """The types of machine that suit this number of talkers and can run here, and why.

    A preset that repeats a paper keeps to the paper's HMM, if it can.
    """
    if template == "mrt" and extra_is_installed():
        return ["pretrained"], [
            "The machine is Whisper, which scores the whole phrase. Its first run downloads the "
            "model from the Hugging Face hub."
        ]
    if template == "mrt":
        return ["predictor"], [
            "The study has the predictor, which compares only conditions with noise. "
            f"{missing_extra('pretrained', 'Whisper compares any conditions, and')}",
            f"With that installed, take the # from [machines.whisper] in {STUDY_FILE}.",
        ]
    if talkers >= FEW_TALKERS:
        return ["hmm"], []
    if talkers == 1:
        return ["predictor"], [
            "With one talker, a recogniser has nobody else to learn from. So the study has the "
            "predictor, which predicts people's threshold in noise, and a ladder of noise levels."
        ]
    few = f"{talkers} talkers are few for an HMM, which may then be far below people."
    if template != "study":
        return ["hmm"], [
            f"{few} The encoder in {STUDY_FILE} needs fewer, and the `pretrained` extra."
        ]
    if extra_is_installed():
        return ["encoder", "hmm"], [
            f"{few} So the study has the encoder too, which needs fewer. Its first run downloads "
            "the model whisper-base from the Hugging Face hub."
        ]
    install = missing_extra("pretrained", "The encoder does much better, and")
    return ["discriminant", "hmm"], [
        f"{few} So the study has the discriminant too. {install}",
        f"With that installed, take the # from the lines of [machines.encoder] in {STUDY_FILE}.",
    ]


def _choose_preset(name: str | None, folder: Path, *, has_audio: bool) -> _Preset:
    if name is None and not has_audio:
        raise LogatomeError(
            f"Give {option('audio', 'FOLDER')}, or a {option('preset')}: {', '.join(_PRESETS)}."
        )
    if name is not None and name not in _PRESETS:
        raise LogatomeError(
            f'"{name}" is not one of the presets: {", ".join(_PRESETS)}.'
            + did_you_mean(name, _PRESETS)
        )
    return _PRESETS[name] if name else _Preset(folder.resolve().name)


def _known_ids(folder: Path, words: Sequence[Word]) -> dict[str, list[str]]:
    known = {"word": [word.id for word in words]} if words else {}
    if (folder / "words.csv").exists():
        listed = read_words(folder / "words.csv")
        known["word"] = [*listed, *shared_words(listed)]
    if (folder / "talkers.csv").exists():
        known["talker"] = list(read_talkers(folder / "talkers.csv"))
    return known


def _tables(
    words: Sequence[Word], values: dict[str, list[str]], preset: str | None
) -> dict[str, pl.DataFrame]:
    tables = {"words.csv": words_to_table(words)}
    if talkers := values.get("talker"):
        tables["talkers.csv"] = pl.DataFrame({"talker": talkers})
    if preset == "ollo" and (codes := values.get("variability")):
        tables["styles.csv"] = pl.DataFrame({"variability": codes, "style": codes})
        tables["talkers.csv"] = tables["talkers.csv"].with_columns(
            sex=pl.col("talker").str.tail(1), dialect=pl.lit(None, pl.String)
        )
    return tables


def _rate_hz(recordings: Sequence[Recording]) -> int:
    """The rate of the first readable recording; `run` and `check` name the damaged ones."""
    for recording in recordings:
        with suppress(LogatomeError):
            return read_audio(recording.path, channel=1, end_s=0)[1]
    return 16000


def _relative(path: Path, folder: Path) -> str:
    """`path` as seen from `folder`, unless they have no folder but the root in common."""
    path, folder = path.resolve(), folder.resolve()
    near = path.parts[:2] == folder.parts[:2]
    return Path(os.path.relpath(path, folder) if near else path).as_posix()


def _as_toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def study_text(template: str, values: Mapping[str, object]) -> str:
    """The text of a commented study file: one of `templates/`, filled in with `values`."""
    environment = Environment(
        loader=PackageLoader("logatome.commands"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["toml"] = _as_toml
    return environment.get_template(f"{template}.toml.jinja").render(values)


@contextmanager
def new_study(folder: Path) -> Iterator[Path]:
    """Give an empty folder, whose content moves into `folder` if nothing there is in the way."""
    if (folder / STUDY_FILE).exists():
        raise LogatomeError(f"{folder} holds a study already, which is not overwritten.")
    staging = folder / f".{token_hex(4)}.part"
    with blaming(folder, scratch=staging):
        staging.mkdir(parents=True)
        try:
            yield staging
            names = sorted((path.name for path in staging.iterdir()), key=STUDY_FILE.__eq__)
            if taken := [name for name in names if (folder / name).exists()]:
                raise LogatomeError(
                    f"{folder} holds {some_of(taken)} already. Choose a new folder."
                )
            for name in names:
                (staging / name).rename(folder / name)
        finally:
            rmtree(staging, ignore_errors=True)
