"""`init`: starting a study from recordings, from a list of words or from a preset."""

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
from logatome.corpus.guessing import propose_pattern, why_misread
from logatome.corpus.lists import read_talkers, read_words, words_to_table
from logatome.corpus.model import Recording
from logatome.corpus.own_tables import Manifest, find_manifest, locate_manifest, read_word_list
from logatome.corpus.presets import hillenbrand, mrt, word_lists
from logatome.corpus.reading import known_ids, naturally_sorted
from logatome.corpus.sources import Known, audio_files, from_folder, from_manifest, some_audio_files
from logatome.corpus.words import Word
from logatome.design.folds import FEW_TALKERS
from logatome.errors import LogatomeError, did_you_mean, missing_extra, option, some_of
from logatome.machines.pretrained.model_files import extra_is_installed
from logatome.storage.atomic import blaming, write_file
from logatome.study.settings import STUDY_FILE
from logatome.tables.text import code_page
from logatome.tables.write import write_for_excel

_TALKERS_TO_RECORD = 10
_WORDS, _TALKERS = "words.csv", "talkers.csv"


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
    manifest: Path | None = None
    """The table that lists the recordings, if one was used in place of a pattern."""


def init(
    folder: str | Path,
    *,
    audio: str | Path | None = None,
    pattern: str | None = None,
    manifest: str | Path | None = None,
    words: str | Path | None = None,
    encoding: str | None = None,
    preset: str | None = None,
    archive: str | Path | None = None,
    frames: str | Sequence[str] = (),
    phones: str | Sequence[str] = (),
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
    manifest
        In place of a pattern, a table of `file`, `word` and `talker`. By default one that lies in
        `folder`, or in or beside `audio`.
    words
        A table of words, or a list with one on each line. Without recordings, the study is ready
        to record them.
    encoding
        The code page of tables that are not in Unicode, as in "cp1250". By default it is guessed.
    preset
        A built-in list of words: "hillenbrand", "ollo", "mrt", "alphabet", "digits" or
        "logatomes". NTIA's names of recordings choose "mrt" by themselves.
    archive
        For "hillenbrand": a ZIP file, a folder or an address from which to take the corpus.
    frames, phones
        For "logatomes": frames such as "a_a", and the phones that fill their gap, as a list or as
        one text such as "p t k".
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
    audio = Path(audio) if audio else None
    frames = [frames] if isinstance(frames, str) else frames
    phones = phones.replace(",", " ").split() if isinstance(phones, str) else phones
    if manifest and pattern:
        raise LogatomeError(f"Give either {option('manifest')} or {option('pattern')}, not both.")
    if (archive and preset != "hillenbrand") or ((audio or manifest) and preset == "hillenbrand"):
        raise LogatomeError(
            f"{option('preset', 'hillenbrand')}, and no other, takes {option('archive')} "
            f"in place of {option('audio')}."
        )
    if (frames or phones) and preset != "logatomes":
        raise LogatomeError(
            f"{option('frames')} and {option('phones')} go with {option('preset', 'logatomes')}."
        )
    with code_page(encoding, lambda note: None, key=option("encoding")):
        listing = locate_manifest(Path(manifest), audio) if manifest else None
        if not (listing or pattern or preset == "hillenbrand"):
            listing = find_manifest(folder, audio, notes)
    if audio and not listing and preset in (None, "mrt"):
        preset, pattern = _notice_rhyme_test(audio, preset, pattern, notes)
    has_input = bool(audio or listing or words) or (folder / _WORDS).exists()
    chosen = _choose_preset(preset, folder, has_input=has_input)
    with cores.limit(jobs), new_study(folder) as staging:
        if preset == "hillenbrand":
            hillenbrand.fetch(str(archive or hillenbrand.URL), staging)
        source = staging / "audio" if preset == "hillenbrand" else audio
        with code_page(encoding, notes.append, key=option("encoding")):
            own, people = _own_tables(folder, Path(words) if words else None, listing)
            if own and (chosen.words or frames):
                notes.append("Your list of words is used, not the preset's.")
            built_in = (
                word_lists.logatomes(frames, phones) if preset == "logatomes" else chosen.words
            )
            listed = own or {word.id: word for word in built_in}
            known, recordings = known_ids(listed, people), list[Recording]()
            if listing:
                recordings = _from_manifest(listing, audio, known, notes)
            elif source:
                pattern, recordings = _from_names(source, pattern or chosen.pattern, known, notes)
        parsed = pl.DataFrame(
            [
                {"file": r.file, "word": r.word, "talker": r.talker, **r.attributes}
                for r in recordings
            ]
        )
        values = {name: naturally_sorted(parsed[name].unique()) for name in parsed.columns[1:]}
        used = list(listed.values()) or [Word(name, name) for name in values["word"]]
        if preset == "mrt" and values and not own:
            recorded = {word.set for word in used if word.id in values["word"]}
            used = [word for word in used if word.set in recorded] or used
        if own and not recordings:
            notes.append(f"The words are {some_of(word.label for word in used)}.")
        for name, table in _tables(used, people, values, preset).items():
            if not (staging / name).exists() and not (folder / name).exists():
                write_for_excel(table, staging / name)
        talkers = len(set(map(name_key, values["talker"]))) if values else _TALKERS_TO_RECORD
        machines, advice = _choose_machines(talkers, chosen.template)
        if listing:
            audio = None if listing.folder == listing.path.parent else listing.folder
        settings = {
            "talkers": talkers,
            "machines": machines,
            "title": chosen.title,
            "recorded": bool(recordings),
            "audio": _relative(audio, folder) if audio else preset == "hillenbrand" and "audio",
            "pattern": pattern,
            "manifest": listing and _relative(listing.path, folder),
            "encoding": encoding,
            "values": values,
            "rate_hz": _rate_hz(recordings),
            "sets": len({word.set for word in used}),
            "carrier": mrt.CARRIER,
        }
        write_file(staging / STUDY_FILE, study_text(chosen.template, settings))
    notes += advice
    found = listing.path if listing else None
    return NewStudy(folder / STUDY_FILE, len(used), pattern, parsed, notes, machines, preset, found)


def _notice_rhyme_test(
    audio: Path, preset: str | None, pattern: str | None, notes: list[str]
) -> tuple[str | None, str | None]:
    """The preset and the pattern: the rhyme test's for NTIA's names, unless a pattern is given."""
    if not (ntia := mrt.pattern(some_audio_files(audio)[0])):
        return preset, pattern
    if not preset:
        notes.append(
            "These are NTIA's names for recordings of the Modified Rhyme Test. "
            + (
                f"For its words, sets and carrier, start with {option('preset', 'mrt')}."
                if pattern
                else "So the study has that test's words, sets and carrier."
            )
        )
    return (preset, pattern) if pattern else ("mrt", ntia)


def _own_tables(
    folder: Path, word_list: Path | None, manifest: Manifest | None
) -> tuple[dict[str, Word], dict[str, dict[str, str]]]:
    """The user's words and talkers: as named, in the study's folder, or beside the manifest."""

    def find(name: str) -> Path | None:
        places = [folder, manifest.path.parent] if manifest else [folder]
        return next((place / name for place in places if (place / name).exists()), None)

    if not (folder / _WORDS).exists():
        path = word_list or find(_WORDS)
        words = read_word_list(path) if path else {}
    elif word_list and word_list.resolve() != (folder / _WORDS).resolve():
        raise LogatomeError(f"{folder} holds {_WORDS} already, which is not overwritten.")
    else:
        words = read_words(folder / _WORDS)  # as the study will read it
    return words, read_talkers(path) if (path := find(_TALKERS)) else {}


def _from_manifest(
    manifest: Manifest, audio: Path | None, known: Known, notes: list[str]
) -> list[Recording]:
    recordings = from_manifest(manifest.path, manifest.folder, known)
    listed = {os.path.realpath(recording.path) for recording in recordings}
    present = audio_files(audio)[0] if audio else {}
    if rest := [file for file, path in present.items() if os.path.realpath(path) not in listed]:
        notes.append(
            f"{len(rest):,} audio file(s) are not in the manifest and were left out: "
            f"{some_of(rest)}."
        )
    return recordings


def _from_names(
    audio: Path, given: str | None, known: Known, notes: list[str]
) -> tuple[str, list[Recording]]:
    """The pattern, `given` or guessed, and the recordings that fit. A doubtful guess is refused."""
    pattern = given or propose_pattern(some_audio_files(audio)[0], known)
    recordings, left_out = from_folder(audio, pattern, known)
    doubt = why_misread(recordings, known)
    if doubt and not given:
        raise LogatomeError(
            f'The names seem to have the pattern "{pattern}", but that is doubtful. {doubt} '
            f"Give {option('pattern')}, be it this one, or list the files in a manifest."
        )
    notes += [*left_out, doubt] if doubt else left_out
    return pattern, recordings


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


def _choose_preset(name: str | None, folder: Path, *, has_input: bool) -> _Preset:
    if name is None and not has_input:
        raise LogatomeError(
            f"Give {option('audio', 'FOLDER')}, {option('words', 'FILE')}, or a "
            f"{option('preset')}: {', '.join(_PRESETS)}."
        )
    if name is not None and name not in _PRESETS:
        raise LogatomeError(
            f'"{name}" is not one of the presets: {", ".join(_PRESETS)}.'
            + did_you_mean(name, _PRESETS)
        )
    return _PRESETS[name] if name else _Preset(folder.resolve().name)


def _tables(
    words: Sequence[Word],
    people: Mapping[str, Mapping[str, str]],
    values: dict[str, list[str]],
    preset: str | None,
) -> dict[str, pl.DataFrame]:
    tables = {_WORDS: words_to_table(words)}
    if talkers := values.get("talker"):
        rows = [{"talker": name, **people.get(name, {})} for name in people or talkers]
        tables[_TALKERS] = pl.DataFrame(rows)
    if preset == "ollo" and (codes := values.get("variability")):
        tables["styles.csv"] = pl.DataFrame({"variability": codes, "style": codes})
        if not people:
            tables[_TALKERS] = tables[_TALKERS].with_columns(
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
