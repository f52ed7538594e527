"""Holding the listening test."""

import threading
import time
import webbrowser
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from logatome.errors import LogatomeError
from logatome.people.listening import plan_store, roster
from logatome.people.listening.experimenter import ListenersOverview
from logatome.people.listening.open_link import OPEN_KEY, OpenLink
from logatome.people.listening.own_thresholds import OwnThresholds
from logatome.people.listening.presence import Presence
from logatome.people.listening.procedure import ENDED, Procedure
from logatome.people.listening.routes import STATIC, ListenerPages
from logatome.people.listening.tables import TABLES
from logatome.people.listening.track_stimuli import TrackStimuli
from logatome.people.listening.ways_out import check_ways_out
from logatome.people.store import Store, stored_key
from logatome.people.web import build_app, running, wait
from logatome.storage.publishing import WORK_FOLDER, locked
from logatome.study.before_serving import store_plan_and_stimuli
from logatome.study.on_demand import track_renderer
from logatome.study.plan_check import PlanCheck, file_content
from logatome.study.settings import find_study_file
from logatome.study.study import Study, open_study

_MAX_LINKS_SHOWN = 30
_RUNNING = "`logatome serve` is running on this study already. Use its page, or stop it first."
_EDITED = (
    "The study file has been edited. Start the server again for that to take effect. If nobody "
    "has answered yet, a new plan is made in any case before the first trial."
)


@dataclass(frozen=True)
class Serving:
    """A listening test that is being served."""

    address: str
    experimenter_link: str
    open_link: str | None
    _store: Store
    _procedure: Procedure
    _presence: Presence
    notes: Sequence[str] = ()
    """What the user should know of the stimuli and the settings."""
    outdated: threading.Event = field(default_factory=threading.Event)
    """Set once a listener is held up, since the study was edited before the plan was frozen."""

    def links(self) -> dict[str, str]:
        """The link of each listener who has not finished, by name."""
        return {
            listener["name"]: self._link(listener)
            for listener in self._store.call(plan_store.listeners)
            if self._procedure.stage(listener) not in ENDED
        }

    def _link(self, listener: roster.Listener) -> str:
        return f"{self.address}/listen/{listener['token']}"

    def next_link(self) -> str:
        """The first link on which someone at this computer can listen now. Raises if there is none.
        Tests that were begun through the open link are other people's."""
        waits_s = {
            listener: self._procedure.wait_s(listener)
            for listener in self._store.call(plan_store.listeners)
            if self._procedure.stage(listener) not in ENDED and listener["browser"] is None
        }
        if not waits_s:
            raise LogatomeError(
                "Every listener has finished, or is taking the test through the open link. "
                "Raise `listeners` to take part."
            )
        first = min(waits_s, key=lambda listener: max(waits_s[listener], 0))
        if waits_s[first] > 0:
            opens = time.localtime(time.time() + waits_s[first] + 60)
            raise LogatomeError(
                "Every listener who has not finished is between two sessions (`min_gap_hours`). "
                f"{first['name']} can go on from {time.strftime('%Y-%m-%d %H:%M', opens)}."
            )
        return self._link(first)

    def wait_for(self, link: str) -> None:
        """Tell the page of a link that the server runs for it alone."""
        self._presence.token = link.rpartition("/")[2]

    def has_left(self, link: str) -> bool:
        """Whether the listener of a link has nothing left to do, and has left their last page."""
        if self._presence.token is None:  # the page has said so
            return True
        return self.stage(link) in (*ENDED, "wait") and not self._presence.is_there()

    def pilot_link(self) -> str:
        """A new link whose answers are kept apart from the data."""
        return f"{self.address}/listen/{self._store.call(roster.add_pilot)}"

    def stage(self, link: str) -> str:
        """Where the listener of a link stands, such as "consent", "trials" or "done"."""
        token = link.rpartition("/")[2]
        return self._procedure.stage(self._store.call(lambda db: roster.by_token(db, token)))


@contextmanager
def serving(
    study: Study | str | Path,
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    host: str = "127.0.0.1",
    port: int = 8765,
) -> Iterator[Serving]:
    """Serve the test for as long as the block lasts. With port 0 the system picks a free one."""
    reopen = partial(open_study, study, out=out, jobs=jobs)
    with ExitStack() as stack:
        with reopen() as opened:
            check = PlanCheck(opened.require_file("serve"), reopen)
            settings = opened.listening_test.listening
            stack.enter_context(
                locked(opened.folder / WORK_FOLDER / "serve.lock", refusal=_RUNNING)
            )
            if frozen := opened.frozen_plan:  # this raises before a lost store is made anew
                settings = settings.model_copy(update=dict(frozen.design))
            store = stack.enter_context(Store(opened.folder, TABLES))
            notes = store_plan_and_stimuli(opened, store)
            track_stimuli = TrackStimuli(store, track_renderer(opened))
        procedure = store.call(lambda db: Procedure.load(db, settings))
        notes += check_ways_out(settings, procedure.sessions)
        key, presence = store.call(stored_key), Presence()
        open_key = store.call(lambda db: stored_key(db, OPEN_KEY)) if settings.open_link else None
        pages = ListenerPages(
            store, procedure, opened.withdrawals, presence, check.require_current, track_stimuli
        )
        title = opened.settings.title
        experimenter = ListenersOverview(store, procedure, title, key, open_key, pages.withdraw)
        routes = [*pages.routes(), *experimenter.routes()]
        if settings.show_thresholds:
            last_run, machines = opened.out / "thresholds.csv", opened.settings.machines
            keep = opened.settings.analysis.keep_heard_twice
            routes += OwnThresholds(store, procedure, last_run, machines, keep).routes()
        if open_key:
            routes += OpenLink(store, procedure, open_key).routes()
        app = build_app(routes, STATIC, texts=procedure.texts, language=settings.language)
        address = stack.enter_context(running(app, host=host, port=port))
        stack.callback(presence.stop_waiting)
        open_link = open_key and f"{address}/join/{open_key}"
        own_link = f"{address}/experimenter/{key}"
        yield Serving(
            address, own_link, open_link, store, procedure, presence, notes, check.outdated
        )


def serve(
    study: Study | str | Path,
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    host: str = "127.0.0.1",
    port: int = 8765,
    listen: bool = False,
    pilot: bool = False,
    say: Callable[[str], object] = print,
) -> bool:
    """Serve the listening test until Ctrl-C, and print its links.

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
    listen
        Open the test of the next listener who is not between sessions in the browser. Return when
        they have nothing left to do, and have pressed Finish, closed the page or left it a minute.
    pilot
        Do the same with a new pilot, whose answers are kept apart from the data.

    Returns
    -------
    bool
        Whether that listener or pilot finished the test.

    Examples
    --------
    >>> logatome.serve("my-study", pilot=True)  # doctest: +SKIP
    """
    file, link = study.path if isinstance(study, Study) else find_study_file(study), None
    while True:
        with serving(study, out=out, jobs=jobs, host=host, port=port) as test:
            for note in test.notes:
                say(f"Note: {note}")
            if not (listen or pilot):
                say(_links_text(test, test.links()))
            elif link is None:
                link = test.pilot_link() if pilot else test.next_link()
                test.wait_for(link)
                _open_in_browser(link, say)
            else:
                test.wait_for(link)
            _wait(test, link, file, say)
            if not test.outdated.is_set():
                return link is not None and test.stage(link) == "done"
            port = int(test.address.rpartition(":")[2])  # so that waiting pages go on


def _open_in_browser(link: str, say: Callable[[str], object]) -> None:
    say(f"The test opens in your browser. If it does not, open {link}\nCtrl-C stops it.")
    # A browser in the terminal would block until it is closed.
    threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()


def _wait(test: Serving, link: str | None, file: Path | None, say: Callable[[str], object]) -> None:
    """Block until Ctrl-C, until the plan is outdated, or until the listener of `link` has left. If
    the study `file` is edited meanwhile, tell the user through `say`."""
    seen = file_content(file)

    def is_over() -> bool:
        nonlocal seen
        if (now := file_content(file)) and now != seen:
            seen = now
            say(_EDITED)
        return test.outdated.is_set() or (link is not None and test.has_left(link))

    wait(is_over)


def _links_text(test: Serving, links: dict[str, str]) -> str:
    lines = [
        f"Your page, with all links and the progress (keep it private):\n  {test.experimenter_link}"
    ]
    if test.open_link:
        lines.append(f"The open link:\n  {test.open_link}")
    elif 0 < len(links) <= _MAX_LINKS_SHOWN:
        lines += ["The listeners' links:", *(f"  {name}  {link}" for name, link in links.items())]
    return "\n".join([*lines, "Ctrl-C stops the server. Every answer is stored as it comes."])
