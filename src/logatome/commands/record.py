"""Recording a study's corpus."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from logatome import progress
from logatome.corpus.lists import read_talkers, read_words
from logatome.errors import LogatomeError, option
from logatome.people.recording.archive import Archive, Manifest
from logatome.people.recording.experimenter import TalkersOverview
from logatome.people.recording.routes import STATIC, TalkerPages, warm_up
from logatome.people.recording.script import Script
from logatome.people.recording.settings import RecordingSettings
from logatome.people.recording.tables import TABLES
from logatome.people.recording.talkers import Talkers, active
from logatome.people.store import Store, stored_key
from logatome.people.web import build_app, running, wait
from logatome.study.opened import OpenStudy
from logatome.study.study import Study, open_study

MAX_PROMPTS = 100_000
_LINKS_SHOWN = 30


@dataclass(frozen=True)
class RecordingServer:
    """A running server on which talkers are recorded."""

    address: str
    experimenter_link: str
    manifest: Path
    prompts: int
    """How many prompts each talker gets."""
    notes: Sequence[str]
    _store: Store

    def links(self) -> dict[str, str]:
        """The link of each talker, by name."""
        return {t["name"]: f"{self.address}/record/{t['token']}" for t in self._store.call(active)}


@contextmanager
def recording(
    study: Study | str | Path,
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    host: str = "127.0.0.1",
    port: int = 8766,
) -> Iterator[RecordingServer]:
    """Serve the talkers' pages for as long as the block lasts. Port 0 is any free one."""
    with open_study(study, out=out, jobs=jobs, serves=True) as opened:
        opened.require_file("record")
        path, talkers = _manifest_path(opened), _talkers(opened)
        with Store(opened.folder, TABLES) as store:
            manifest = Manifest(path, store, talkers.script)
            archive = Archive(opened.withdrawals, manifest, store, talkers)
            notes = archive.open()
            warm_up()
            key = store.call(stored_key)
            overview = TalkersOverview(store, talkers, archive, opened.settings.title, key)
            routes = [*TalkerPages(store, talkers, archive).routes(), *overview.routes()]
            script = talkers.script
            app = build_app(routes, STATIC, texts=script.texts, language=script.settings.language)
            with running(app, host=host, port=port) as address:
                link = f"{address}/talkers/{key}"
                yield RecordingServer(address, link, path, talkers.script.size, notes, store)
            if archive.problem:
                manifest.write()


def record(
    study: Study | str | Path,
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    host: str = "127.0.0.1",
    port: int = 8766,
    say: Callable[[str], object] = print,
) -> Path:
    """Prompt talkers and record them in a browser, until Ctrl-C.

    Parameters
    ----------
    study
        A study file, its folder, or a `Study` that was loaded from one.
    out, jobs
        The folder for results and the number of cores, as for `run`.
    host, port
        Where to serve. The host "0.0.0.0" lets other computers in, and port 0 is any free one.
    say
        Is called with each message for the user, such as the links.

    Returns
    -------
    pathlib.Path
        The manifest, which lists the recordings.

    Examples
    --------
    >>> logatome.record(logatome.init("digits", preset="digits").path)  # doctest: +SKIP
    """
    with recording(study, out=out, jobs=jobs, host=host, port=port) as server:
        links = list(server.links().items())[:_LINKS_SHOWN]
        lines = [
            *server.notes,
            "Your page, with all links and the progress (keep it private):",
            f"  {server.experimenter_link}",
            f"One link for each talker, who gets {server.prompts:,} prompts:",
            *(f"  {name}  {link}" for name, link in links),
        ]
        if host not in ("127.0.0.1", "localhost", "::1"):
            lines.append("Browsers allow a microphone only on localhost, or behind an HTTPS proxy.")
        say("\n".join([*lines, "Ctrl-C stops the server. Every take is stored as it comes."]))
        wait()
    say(f"The recordings are listed in {server.manifest}")
    return server.manifest


def _manifest_path(study: OpenStudy) -> Path:
    path = study.settings.corpus.manifest
    if path is None or path.suffix.lower() != ".csv":
        raise LogatomeError(
            f"{study.name}: recordings are listed in a CSV manifest. Under [corpus], write "
            '`manifest = "recordings/recordings.csv"` in place of `audio` and `pattern`, or start '
            f"a study for recording: `init` with {option('preset', 'NAME')}."
        )
    return path


def _talkers(study: OpenStudy) -> Talkers:
    corpus, settings = study.settings.corpus, study.settings.recording or RecordingSettings()
    if corpus.words is None:
        raise LogatomeError(
            f"{study.name}: there are no words to prompt. Under [corpus], name a table of them, "
            'as in `words = "words.csv"`.'
        )
    with corpus.decoding(progress.tell):
        words = read_words(corpus.words)
        listed = read_talkers(corpus.talkers) if corpus.talkers else None
    rows = [*(word.attributes for word in words.values()), *(listed or {}).values()]
    known = {name for row in rows for name in row}
    for name in ("style", "take", *(question.name for question in settings.questions or ())):
        if name in known:
            raise LogatomeError(
                f'{study.name}: the manifest gets the column "{name}" from [recording], but the '
                "table of words or of talkers has one too. Rename or remove one of them."
            )
    training = sum(word.training_only for word in words.values())
    size = (len(words) - training) * (len(settings.styles) or 1) * settings.takes
    if not 0 < (size := size + training * settings.training_takes) <= MAX_PROMPTS:
        raise LogatomeError(
            f"{study.name}: its words, styles and takes make {size:,} prompts for each talker, "
            f"but there must be from 1 to {MAX_PROMPTS:,}."
        )
    seed, channel = study.settings.seed, corpus.channel or 1
    return Talkers(Script(settings, words, seed, channel, known, corpus.carrier), listed)
