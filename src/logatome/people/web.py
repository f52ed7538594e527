"""What every page's server has: static files, safe headers, secret keys and limits on requests.

Pages live two levels deep, as in `/listen/TOKEN`, and use relative addresses only, so that a
proxy may serve them under any prefix.
"""

import asyncio
import html
import json
import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import uvicorn
from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from logatome.errors import LogatomeError, option
from logatome.people.forms import SHARED_TEXTS, built_in_texts

LARGEST_JSON = 64 * 1024
"""The most bytes that a request may have, unless it carries audio."""

_SHARED = Path(__file__).with_name("static")
_TYPES = {".js": "text/javascript", ".css": "text/css"}  # Windows' own table is often wrong
_HEADERS = [
    (b"cache-control", b"no-store"),
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' data: blob:; media-src 'self' blob:; "
        b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-robots-tag", b"noindex"),
]
_PAGE = """<!doctype html>
<html lang="{language}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="{root}static/base.css">
{content}
</html>
"""
_SCRIPTED = """<link rel="stylesheet" href="../static/{name}.css">
<script type="application/json" id="texts">{texts}</script>
<script type="module" src="../static/{name}.js"></script>
<body>
<div id="notice" role="alert"></div>
<main></main>
<footer></footer>
<noscript>{needs_script}</noscript>"""


class RequestBody(BaseModel):
    """The base of every JSON request, which must have exactly the declared fields and types."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class FormAnswers(RequestBody):
    """The answers of a listener or talker to the questions about themselves, by question."""

    answers: dict[str, str]


B = TypeVar("B", bound=RequestBody)


async def read_bytes(request: Request, most: int, *, within_s: float = 30) -> bytes:
    """The body of a request. Answers 413 as soon as it is known to pass `most` bytes."""
    if int(request.headers.get("content-length", 0)) > most:
        raise HTTPException(413, headers={"connection": "close"})
    body = bytearray()
    try:
        async with asyncio.timeout(within_s):
            async for chunk in request.stream():
                body += chunk
                if len(body) > most:
                    raise HTTPException(413, headers={"connection": "close"})
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, headers={"connection": "close"}) from None
    return bytes(body)


async def read_json(request: Request, shape: type[B]) -> B:
    """The body of a request as `shape`. Answers 400 if it is anything else."""
    try:
        return shape.model_validate_json(await read_bytes(request, LARGEST_JSON))
    except ValidationError:
        raise HTTPException(400) from None


def _html(request: Request, content: str, status: int = 200) -> Response:
    """A whole page around the markup `content`, in the application's language."""
    state, root = request.app.state, "../" * (request.url.path.count("/") - 1)
    title = html.escape(state.texts.get("title", "logatome"))
    whole = _PAGE.format(language=state.language, title=title, root=root, content=content)
    return HTMLResponse(whole, status)


def _message(request: Request, name: str, status: int = 200) -> Response:
    """A page that only shows the text of this `name`."""
    text = html.escape(request.app.state.texts[name])
    return _html(request, f"<main><p>{text}</p></main>", status)


def page(name: str) -> Callable[[Request], Awaitable[Response]]:
    """Make an endpoint that serves the empty page which `NAME.js` fills and `NAME.css` styles. It
    carries its texts, so that it can speak of a connection that is lost at once."""

    async def endpoint(request: Request) -> Response:
        texts = request.app.state.texts
        data = json.dumps(texts).replace("<", "\\u003c")  # so that no text can end its element
        needs_script = html.escape(texts["needs_script"])
        return _html(request, _SCRIPTED.format(name=name, texts=data, needs_script=needs_script))

    return endpoint


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        await app(scope, receive, send_guarded)

    return guarded


async def _unavailable(request: Request, error: Exception) -> Response:
    """Log a failure for the experimenter, and answer 503, on which the page tries again."""
    logging.getLogger("logatome").error("%s", error)
    return Response(status_code=503)


async def _front(request: Request) -> Response:
    return _message(request, "no_link")


async def _not_found(request: Request, error: Exception) -> Response:
    return _message(request, "unknown_link", 404)


async def _without_slash(request: Request) -> Response:
    """Lead from a page's address with a `/` at its end to the page."""
    key, query = quote(request.path_params["key"], safe=""), request.url.query
    return RedirectResponse(f"../{key}?{query}" if query else f"../{key}")


def build_app(
    routes: Sequence[BaseRoute],
    *static: Path,
    texts: Mapping[str, str] | None = None,
    language: str = "en",
) -> Starlette:
    """Build a web application with these `routes`, whose pages have these `texts` in `language`.
    Under /static it serves the scripts and styles that all pages share, and those in the folders
    `static`."""
    files = {
        path.name: (path.read_bytes(), _TYPES[path.suffix])
        for folder in (_SHARED, *static)
        for path in folder.iterdir()
        if path.suffix in _TYPES
    }

    async def static_file(request: Request) -> Response:
        if request.path_params["name"] not in files:
            raise HTTPException(404)
        content, media_type = files[request.path_params["name"]]
        return Response(content, media_type=media_type)

    app = Starlette(
        routes=[
            *routes,
            Route("/static/{name}", static_file),
            Route("/{page}/{key}/", _without_slash),
            Route("/", _front),
        ],
        middleware=[Middleware(_with_headers)],
        exception_handlers={404: _not_found, LogatomeError: _unavailable, OSError: _unavailable},
    )
    app.state.texts = texts or built_in_texts(SHARED_TEXTS, language)
    app.state.language = language
    app.router.redirect_slashes = False  # its addresses would lack a proxy's prefix
    return app


def require_key(given: str, key: str) -> None:
    """Answer 404 (not found) unless the secret `given` in a request equals `key`."""
    if not secrets.compare_digest(given.encode(errors="replace"), key.encode()):
        raise HTTPException(404)


def _listen(host: str, port: int) -> socket.socket:
    # asyncio turns off Nagle's delay of 40 ms only on sockets that name TCP as their protocol.
    family, kind, protocol, _, address = socket.getaddrinfo(
        host, port, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP
    )[0]
    listener = socket.socket(family, kind, protocol)
    try:
        if os.name == "posix":  # on Windows this would let two servers share the port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen(2048)
    except OSError:
        listener.close()
        raise
    return listener


@contextmanager
def running(app: ASGIApp, *, host: str, port: int) -> Iterator[str]:
    """Serve `app` on a thread, and give its address, with no `/` at the end. Port 0 is any."""
    try:
        listener = _listen(host, port)
    except (OSError, UnicodeError) as error:
        raise LogatomeError(
            f"Cannot serve on {host}, port {port}: {error}. "
            f"If another program has the port, stop it, or choose another with {option('port')}."
        ) from None
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,  # addresses hold the secrets
        server_header=False,
        timeout_keep_alive=120,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    name = socket.gethostname() if host in ("0.0.0.0", "::") else host
    address = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield address
    finally:
        server.should_exit = True
        thread.join()
        listener.close()


def wait(until: Callable[[], bool] = lambda: False) -> None:
    """Block while a server runs, until `until()` is true or the user presses Ctrl-C."""
    with suppress(KeyboardInterrupt):
        while not until():
            time.sleep(0.25)


def keyed_route(path: str, endpoint: Callable[..., Any], key: str, method: str = "GET") -> Route:
    """A route that answers 404 unless the `{key}` in its path is this secret `key`."""

    def check(app: ASGIApp) -> ASGIApp:
        async def checked(scope: Scope, receive: Receive, send: Send) -> None:
            require_key(scope["path_params"]["key"], key)
            await app(scope, receive, send)

        return checked

    return Route(path, endpoint, methods=[method], middleware=[Middleware(check)])
