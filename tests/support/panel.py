"""A stand-in for Prolific on loopback, and scripted people who come through it.

As Prolific documents it, a submission holds a place until it is returned, timed out or ended with a
code that does not approve it. The next person then gets that place at once.
"""

import secrets
import time
from dataclasses import dataclass, field
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from support.listening import ScriptedListener, get, post

CODES = {
    "finishes": "C1DONE",
    "too young": "C2SCREEN",
    "has no headphones": "C3PHONES",
    "declines": "C4NOCONS",
    "withdraws": "C5WITHDR",
    "full": "C6FULL",
}
"""The code with which each kind of person has to come back."""

MOST_S = 1800
"""After this long a submission times out."""


def panel_settings(address):
    """What `[listening]` needs for a panel at this address."""
    return f"""open_link = true
headphone_check = "exclude"
questions = [{{ name = "age", text = "How old are you?", min = 18 }}]
completion_url = "{address}/submissions/complete?cc={{code}}"
completion_code = "{CODES["finishes"]}"
ways_out.screened = "{CODES["too young"]}"
ways_out.headphones = "{CODES["has no headphones"]}"
ways_out.declined = "{CODES["declines"]}"
ways_out.withdrawn = "{CODES["withdraws"]}"
ways_out.full = "{CODES["full"]}"
"""


@dataclass
class Panel:
    """It knows a person by the parameter `who`, which stands for their login."""

    places: int
    study_url: str = ""
    begun_at: dict = field(default_factory=dict)
    endings: dict = field(default_factory=dict)
    """The code with which each person came back, or "returned"."""

    def app(self):
        return Starlette(
            routes=[Route("/start", self._start), Route("/submissions/complete", self._end)]
        )

    @property
    def approved(self):
        return list(self.endings.values()).count(CODES["finishes"])

    @property
    def has_place(self):
        running = (at for who, at in self.begun_at.items() if who not in self.endings)
        return self.approved + sum(time.time() < at + MOST_S for at in running) < self.places

    async def _start(self, request):
        who = request.query_params["who"]
        self.begun_at[who] = time.time()
        ids = f"PROLIFIC_PID={who}&STUDY_ID={'5' * 24}&SESSION_ID={secrets.token_hex(12)}"
        return RedirectResponse(f"{self.study_url}?{ids}")

    async def _end(self, request):
        self.endings[request.query_params.get("who")] = request.query_params["cc"]
        return Response("Submitted")


def scan(link):
    """What a mail scanner does that runs the scripts of a page, and presses nothing."""
    get(link).raise_for_status()
    if "/join/" in link:
        post(f"{link}/look", browser=secrets.token_hex(16), query={}).raise_for_status()
    else:
        ScriptedListener(link).act("close")


def take_part(address, who, kind, rng):
    """One person's way from the panel at `address` and back. Yields the seconds before each step.

    Beside those of `CODES`, a `kind` may be one who only "looks" and returns the place; who
    "returns" it later and closes the page; who "returns silently", with the page left open; or who
    "times out". The last three stop in the practice or the trials.
    """

    def go_back(way):
        get(f"{way['url']}&who={who}").raise_for_status()

    returned = {"url": f"{address}/submissions/complete?cc=returned"}
    link, _, query = get(f"{address}/start?who={who}").headers["location"].partition("?")
    visit = {"browser": secrets.token_hex(16), "query": dict(parse_qsl(query))}
    first = post(f"{link}/look", **visit).json()
    if first["stage"] != "consent":
        return go_back(first)
    yield rng.uniform(10, 40)
    if kind in ("looks", "declines"):
        return go_back(returned if kind == "looks" else first["declined"])
    token = post(f"{link}/list", **visit).raise_for_status().json()
    listener = ScriptedListener(f"{link.partition('/join/')[0]}/listen/{token}")
    yield rng.uniform(10, 30)
    listener.enter(age="17" if kind == "too young" else "30")
    while listener.state["stage"] == "headphones":
        yield rng.uniform(40, 80)
        listener.check_headphones(wrong=kind == "has no headphones")
    stops_at = None if kind == "finishes" else rng.integers(1, 4)
    while listener.state["stage"] == "trials" and stops_at != 0:
        yield rng.uniform(2, 30)
        listener.answer(1)
        stops_at = stops_at and stops_at - 1
    if listener.state["stage"] != "trials":
        return go_back(listener.state)
    yield rng.uniform(2, 30)
    if kind == "withdraws":
        return go_back(listener.act("withdraw"))
    if kind == "returns":
        listener.act("close")
    if kind != "times out":
        go_back(returned)
