"""The vowels of Hillenbrand, Getty, Clark and Wheeler (1995), with their listeners' answers."""

import hashlib
import http.client
import io
import posixpath
import re
import urllib.request
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from logatome import progress
from logatome.corpus.words import Word
from logatome.errors import LogatomeError, option, some_of
from logatome.storage.atomic import write_file
from logatome.tables.write import write_csv

URL = "https://github.com/santiagobarreda/hillenbrand_et_al_1995/raw/main/h95-alldata.zip"
SHA256 = "2560548591e3a726c88549b6dc9d226995616c26874d601c69fee8b9eee9d730"
"""Of the archive at `URL`, which follows a branch and so could change."""
LARGEST_MB = 250
"""The most megabytes that are downloaded or unpacked. The real archive is far smaller."""

# In the order of the columns of iddata.dat.
_VOWELS = {
    "iy": ("heed", "i"),
    "ih": ("hid", "ɪ"),
    "ei": ("hayed", "e"),
    "eh": ("head", "ɛ"),
    "ae": ("had", "æ"),
    "ah": ("hod", "ɑ"),
    "aw": ("hawed", "ɔ"),
    "oa": ("hoed", "o"),
    "oo": ("hood", "ʊ"),
    "uw": ("who'd", "u"),
    "uh": ("hud", "ʌ"),
    "er": ("heard", "ɝ"),
}
_GROUPS = {"m": "man", "w": "woman", "b": "boy", "g": "girl"}
_STEM = rf"[mwbg][0-9][0-9](?:{'|'.join(_VOWELS)})"
_ANSWERS = "iddata.dat"
_WANTED = re.compile(rf"{_STEM}\.wav|{re.escape(_ANSWERS)}|\w[\w-]*\.zip")
_TALLY = re.compile(rf"^({_STEM})\S*\s+[\d.]+((?:[ \t]+\d+){{{len(_VOWELS)}}})\s", re.MULTILINE)

WORDS = [Word(name, label, ("h", vowel, "d"), vowel) for name, (label, vowel) in _VOWELS.items()]


def fetch(source: str, folder: Path) -> None:
    """Unpack the corpus into `folder` as `audio/`, `talkers.csv` and `responses.csv`. `source` is a
    web address, a ZIP archive or a folder."""
    try:
        files = dict(_Unpacker(source).files())
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise LogatomeError(f"{source}: not a ZIP archive, or a damaged one ({error}).") from None
    tallies = dict(_TALLY.findall(files.pop(_ANSWERS, b"").decode("latin-1") + "\n"))
    if not tallies:
        raise LogatomeError(f"{source}: it has no {_ANSWERS} with the listeners' answers.")
    if lacking := [f"{stem}.wav" for stem in tallies if f"{stem}.wav" not in files]:
        raise LogatomeError(f"{source}: it lacks the recordings {some_of(lacking)}.")
    for name, content in files.items():
        write_file(folder / "audio" / name, content)
    talkers = [
        {"talker": name, "group": _GROUPS[name[0]], "half": "odd" if int(name[1:]) % 2 else "even"}
        for name in sorted({name[:3] for name in files})
    ]
    responses = [
        {"file": f"{stem}.wav", "response": vowel, "count": int(count)}
        for stem, counts in tallies.items()
        for vowel, count in zip(_VOWELS, counts.split(), strict=True)
        if int(count)
    ]
    write_csv(pl.DataFrame(talkers), folder / "talkers.csv")
    write_csv(pl.DataFrame(responses), folder / "responses.csv")


class _Unpacker:
    """Picks the corpus's files out of a download, an archive or a folder, within a size limit. It
    goes by bare file names, so no path in an archive is ever followed."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.room = LARGEST_MB * 10**6

    def files(self) -> Iterator[tuple[str, bytes]]:
        path = Path(self.source)
        if self.source.startswith(("http://", "https://")):
            yield from self._in_archive(io.BytesIO(self._download()))
        elif path.is_dir():
            for file in sorted(path.rglob("*")):
                if _WANTED.fullmatch(name := file.name.lower()) and file.is_file():
                    self._spend(file.stat().st_size)
                    yield from self._in_file(name, file.read_bytes())
        elif path.is_file():
            yield from self._in_archive(path)
        else:
            raise LogatomeError(f"{self.source}: there is no such archive or folder.")

    def _spend(self, size: int) -> None:
        """Count `size` bytes against the limit, and raise an error once it is passed."""
        self.room -= size
        if self.room < 0:
            raise LogatomeError(f"{self.source}: it holds more than the limit of {LARGEST_MB} MB.")

    def _in_file(self, name: str, content: bytes) -> Iterator[tuple[str, bytes]]:
        if name.endswith(".zip"):
            yield from self._in_archive(io.BytesIO(content))
        else:
            yield name, content

    def _in_archive(self, file: Path | io.BytesIO) -> Iterator[tuple[str, bytes]]:
        with zipfile.ZipFile(file) as archive:
            for member in archive.infolist():
                name = posixpath.basename(member.filename.replace("\\", "/")).lower()
                if _WANTED.fullmatch(name):
                    self._spend(member.file_size)
                    with archive.open(member) as content:
                        yield from self._in_file(name, content.read(member.file_size + 1))

    def _download(self) -> bytes:
        content = bytearray()
        try:
            with (
                urllib.request.urlopen(self.source, timeout=60) as response,
                progress.track("Downloading", response.length or 0) as advance,
            ):
                while block := response.read(1 << 18):
                    content += block
                    advance(len(block))
                    if len(content) > self.room:
                        self._spend(len(content))
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise LogatomeError(
                f"{self.source} could not be downloaded ({error}). "
                f"Get it in a browser, and give its place with {option('archive')}."
            ) from None
        if self.source == URL and hashlib.sha256(content).hexdigest() != SHA256:
            raise LogatomeError(
                f"{URL} is not the published archive: its SHA-256 is not {SHA256}. Try again, or "
                f"give the place of a copy that you trust with {option('archive')}."
            )
        return bytes(content)
