"""An example study that needs no recordings and no network."""

from pathlib import Path

import polars as pl

from logatome import progress
from logatome.audio.files import pcm_to_wav
from logatome.commands.init import new_study, study_text
from logatome.commands.run import run
from logatome.corpus.lists import words_to_table
from logatome.corpus.presets.word_lists import ollo
from logatome.corpus.synthetic import RATE_HZ, VOICES, synthesise
from logatome.errors import LogatomeError
from logatome.storage.atomic import write_file
from logatome.study.results import RunResult
from logatome.study.settings import STUDY_FILE, read_study_file
from logatome.tables.write import write_for_excel

_SETS = ("a_a", "ɪ_ɪ", "t_t")
_STYLES = ("statement", "question", "fast", "slow")


def demo(folder: str | Path = "logatome-demo", *, jobs: int | None = None) -> RunResult:
    """Synthesise a small corpus of logatomes, unless it is there already, and run its study.

    Parameters
    ----------
    folder
        Where the example study is made.
    jobs
        The most cores to use; by default all.

    Returns
    -------
    RunResult
        As from `run`.

    Examples
    --------
    >>> logatome.demo("logatome-demo").summary  # doctest: +SKIP
    """
    folder = Path(folder)
    if not (folder / STUDY_FILE).exists():
        with new_study(folder) as staging:
            _write_demo(staging)
    elif not read_study_file(folder / STUDY_FILE).corpus.synthetic:
        raise LogatomeError(f"{folder} holds another study. Give the demo a new folder.")
    return run(folder, jobs=jobs)


def _write_demo(folder: Path) -> None:
    words = [word for word in ollo() if word.set in _SETS]
    (folder / "audio").mkdir()
    with progress.track("Synthesising speech", len(VOICES) * len(words)) as advance:
        for voice in VOICES:
            for word in words:
                for style in _STYLES:
                    pcm = synthesise(word, voice, style, seed=1, silence_s=0.1)
                    path = folder / "audio" / f"{voice}_{word.id}_{style}.wav"
                    path.write_bytes(pcm_to_wav(pcm, RATE_HZ))
                advance(1)
    write_for_excel(words_to_table(words), folder / "words.csv")
    talkers = pl.DataFrame({"talker": list(VOICES), "voice": list(VOICES.values())})
    write_for_excel(talkers, folder / "talkers.csv")
    write_file(folder / STUDY_FILE, study_text("demo", {}))
