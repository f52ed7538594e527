"""A person's review of the flagged and the misheard recordings."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from logatome.commands.check import examine
from logatome.errors import some_of
from logatome.people.review.routes import STATIC, ReviewPage, cases
from logatome.people.review.tables import TABLES
from logatome.people.store import Store
from logatome.people.web import build_app, running, wait
from logatome.study.faulty import write_faulty
from logatome.study.opened import OpenStudy
from logatome.study.study import Study, open_study


@dataclass(frozen=True)
class Reviewing:
    """A review that is being served."""

    link: str
    cases: int
    notes: Sequence[str]


@contextmanager
def reviewing(
    study: OpenStudy, *, host: str = "127.0.0.1", port: int = 8767
) -> Iterator[Reviewing]:
    """Check an open study, and serve its review while the block lasts. Port 0 is any free one."""
    study.require_file("review")
    with study.withdrawals.watching():
        found, corpus = examine(study), study.surveyed
    queue = cases(corpus, found.faults, found.misheard, study.verdicts(), seed=study.settings.seed)
    notes = list(found.notes)
    if corpus.damaged:
        unreadable = some_of(recording.file for recording in corpus.damaged)
        notes.append(f"These files cannot be read, so they cannot be reviewed: {unreadable}.")
    with Store(study.folder, TABLES) as store:
        page = ReviewPage(store, corpus, queue, study.settings.title, lambda: write_faulty(study))
        with running(build_app(page.routes(), STATIC), host=host, port=port) as address:
            yield Reviewing(f"{address}/review/{page.key}", len(queue), notes)


def review(
    study: Study | str | Path,
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    host: str = "127.0.0.1",
    port: int = 8767,
    export: bool = False,
    say: Callable[[str], object] = print,
) -> Path:
    """Serve a page on which a person judges flagged and misheard recordings, until Ctrl-C.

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
    export
        Start no server, and only write the verdicts so far.

    Returns
    -------
    pathlib.Path
        `faulty.csv`, which lists the recordings that were confirmed as faulty.

    Examples
    --------
    >>> logatome.review("my-study")  # doctest: +SKIP
    """
    with open_study(study, out=out, jobs=jobs, serves=True) as opened:
        if not export:
            with reviewing(opened, host=host, port=port) as served:
                for note in served.notes:
                    say(note)
                if served.cases:
                    say(
                        f"Review {served.cases:,} recording(s) here:\n  {served.link}\n"
                        "Ctrl-C stops the server. Every verdict is stored as it comes."
                    )
                    wait()
                else:
                    say("No recording is flagged or misheard, so there is nothing to review.")
        path = write_faulty(opened)
        say(f"{len(opened.confirmed_faults()):,} recording(s) are confirmed as faulty: {path}")
    return path
