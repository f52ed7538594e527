"""Keeping `serve --listen` running while its listener's page is open, so that they can still
withdraw on the last page."""

import asyncio
import time
from collections.abc import AsyncIterator

from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

RELOAD_S = 5
"""How long a page that has gone without a word is given to come back."""


class Presence:
    """Whether the page of one listener is open. It shows that by keeping a connection."""

    def __init__(self) -> None:
        self.token: str | None = None
        """Of the listener for whom the server waits, if any."""
        self._pages, self._may_return_until = 0, 0.0

    def routes(self) -> list[Route]:
        """The routes by which the page says that it is there, and that it needs nothing more."""
        return [
            Route("/listen/{token}/stay", self._stay),
            Route("/listen/{token}/leave", self._leave, methods=["POST"]),
        ]

    def is_there(self) -> bool:
        """Whether the listener's page is open, or may be about to load again."""
        return self._pages > 0 or time.monotonic() < self._may_return_until

    def stop_waiting(self) -> None:
        """End the page's connection, which would hold up a server that is stopping."""
        self.token = None

    async def _stay(self, request: Request) -> Response:
        async def comments() -> AsyncIterator[str]:
            if request.path_params["token"] != self.token:
                return
            self._pages += 1
            try:
                while self.token:
                    yield ":\n\n"
                    await asyncio.sleep(0.25)
            finally:
                self._may_return_until = time.monotonic() + RELOAD_S
                self._pages -= 1

        return StreamingResponse(comments(), media_type="text/event-stream")

    async def _leave(self, request: Request) -> Response:
        if request.path_params["token"] == self.token:
            self.stop_waiting()
        return JSONResponse(None)
