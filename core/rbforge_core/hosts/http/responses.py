"""JSON responses, and the status that each kind of error gets."""

import json
from collections.abc import Mapping

from starlette.exceptions import HTTPException
from starlette.responses import Response

from rbforge_core.agent.stores import BusyError
from rbforge_core.base.errors import InputError, LimitError, NotFoundError, RefusedError, error_text

JSON = "application/json"
_STATUSES = (
    (LimitError, 413),
    (InputError, 400),
    (NotFoundError, 404),
    (BusyError, 409),
    (RefusedError, 403),
)


def encode(value: object) -> bytes:
    """One line of ASCII, which carries any text, lone surrogates too, and is harmless on a terminal."""
    return json.dumps(value, separators=(",", ":")).encode()


def answer(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(encode(value) + b"\n", status, headers, JSON)


def failure(status: int, cause: str, headers: Mapping[str, str] | None = None) -> Response:
    return answer({"ok": False, "error": cause}, status, headers)


def failure_for(error: Exception) -> Response:
    """The response for an expected error. One that the request did not cause gets 503."""
    if isinstance(error, HTTPException):
        return failure(error.status_code, error.detail, error.headers)
    status = next((status for kind, status in _STATUSES if isinstance(error, kind)), 503)
    return failure(status, error_text(error))


def stopping() -> HTTPException:
    return HTTPException(503, "the server is stopping, so nothing was started")
