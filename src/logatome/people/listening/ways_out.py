"""The code or address with which someone goes back to their panel, however their part ends."""

from urllib.parse import quote

from logatome.errors import LogatomeError, counted
from logatome.people.listening.roster import Listener
from logatome.people.settings import Listening, WayOut

WAY_OF_STAGE = {
    "done": "done",
    "full": "full",
    "screened": "screened",
    "excluded": "headphones",
    "withdrawn": "withdrawn",
    "replaced": "closed",
    "deleted": "closed",
    "no_first_session": "closed",
}
"""The name of the way out, by the stage at which someone's part has ended."""

_ERASED_ID = ""


def way_out(
    settings: Listening, name: str, participant: str | None, own_code: str = ""
) -> dict[str, str | None]:
    """The `code` to show and the `url` to lead to on the way out of this `name`, or nothing.

    Where the study sets neither, someone with a `participant` id still gets a code that tells the
    experimenter what happened. `own_code` is the listener's own, where they have one.
    """
    if name == "done":
        way = WayOut(code=settings.completion_code or None, url=settings.completion_url)
    else:
        session = name.removeprefix("session_")
        # The whole of their own code would be the one that says they have finished.
        own_code = f"{own_code[:4]}-{session}" if session.isdecimal() else name.upper()
        if name not in settings.ways_out:
            return {} if participant is None else {"code": own_code, "url": None}
        way = settings.ways_out[name]
    code, url = way.code or own_code, way.url
    if url is None and way.code and "{code}" in (settings.completion_url or ""):
        url = settings.completion_url
    if participant == _ERASED_ID and "{participant}" in (url or ""):
        url = None  # it would credit nobody
    # An address without `{code}` holds the panel's own, and ours beside it would be a wrong one.
    is_shown = way.code or url is None or "{code}" in url
    for field, value in (("{participant}", participant or ""), ("{code}", code)):
        url = url and url.replace(field, quote(value, safe=""))
    return {"code": code if is_shown else None, "url": url}


def of_listener(
    settings: Listening, listener: Listener, stage: str, *, between_sessions: bool = False
) -> dict[str, str | None]:
    """The way out that is open to a listener at this `stage`, if any."""
    name, session = WAY_OF_STAGE.get(stage), f"session_{listener['session'] - 1}"
    if stage == "wait" or (stage == "trials" and between_sessions and session in settings.ways_out):
        name = session
    if name is None or listener["pilot"]:
        return {}
    erased = _ERASED_ID if listener["known_by"] else None
    participant = listener["later_id"] or listener["participant"] or erased
    return way_out(settings, name, participant, listener["code"])


def check_ways_out(settings: Listening, sessions: int) -> list[str]:
    """Raise if a way out is set for a session that no other follows. Returns a note for the user if
    a study that is run on a panel lacks some."""
    between = [f"session_{number}" for number in range(1, sessions)]
    for name in settings.ways_out:
        if name.startswith("session_") and name not in between:
            raise LogatomeError(
                f"listening.ways_out.{name}: the test has {counted(sessions, 'session')}, and the "
                "last ends with `completion_code` or `completion_url`."
            )
    can_happen = {
        "screened": any(q.accept or q.balance or q.kind == "number" for q in settings.questions),
        "headphones": settings.headphone_check == "exclude",
        "full": True,
        **dict.fromkeys(between, settings.min_gap_hours > 0),
    }
    lacking = [name for name, can in can_happen.items() if can and name not in settings.ways_out]
    if settings.open_link and (settings.completion_code or settings.completion_url) and lacking:
        return [
            f"[listening.ways_out] has no code or address for: {', '.join(lacking)}. Those who "
            "leave that way get a code that your panel does not know, so you settle with them."
        ]
    return []
