"""Middleware for every route: it checks the token, and drains the body of a refused request."""

import asyncio
import hashlib
import hmac
import secrets
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rbforge_core.base.errors import InputError
from rbforge_core.hosts.http.contract import OPERATIONS
from rbforge_core.hosts.http.responses import failure

_PUBLIC = frozenset(operation.path for operation in OPERATIONS if operation.public)
_DRAIN_SECONDS = 10
_SILENCE_SECONDS = 2


def choose_token(given: str) -> str:
    token = given.strip() or secrets.token_hex(24)
    if not (token.isascii() and token.isprintable()):
        raise InputError("RBFORGE_TOKEN must be printable ASCII, since it travels in a header")
    return token


class RequireToken:
    """Answers 401 before the path is looked up or a byte of the body is asked for."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._digest = _digest(token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        fault = "" if scope["path"] in _PUBLIC else self._fault(Headers(scope=scope))
        app = failure(401, fault, {"WWW-Authenticate": 'Bearer realm="rbforge"'}) if fault else self._app
        await app(scope, receive, send)

    def _fault(self, headers: Headers) -> str:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return "a token is needed: send the header Authorization: Bearer TOKEN"
        return "" if hmac.compare_digest(_digest(token.strip()), self._digest) else "the token is wrong"


def _digest(token: str) -> bytes:
    # Digests have one length, so the time taken does not show the token's.
    return hashlib.sha256(token.encode()).digest()


class DrainUnreadBody:
    """After an early answer, drops the rest of the body for a while, and then closes the connection.

    Closing at once would reset it, and a client that is still sending would never see its 401 or 413.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        unread = "transfer-encoding" in headers or headers.get("content-length", "0") != "0"

        async def receive_and_track() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def send_and_drain(message: Message) -> None:
            if unread and message["type"] == "http.response.start":
                message = {**message, "headers": [*message["headers"], (b"connection", b"close")]}
            elif unread and not message.get("more_body"):
                await send({**message, "more_body": True})
                with suppress(TimeoutError):
                    async with asyncio.timeout(_DRAIN_SECONDS):
                        while unread:
                            await asyncio.wait_for(receive_and_track(), _SILENCE_SECONDS)
                message = {"type": "http.response.body"}
            await send(message)

        await self._app(scope, receive_and_track, send_and_drain)
