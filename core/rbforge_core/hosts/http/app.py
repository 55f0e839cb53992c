"""The ASGI application: the middleware, the router, and JSON for every failure."""

from collections.abc import Mapping

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from rbforge_core.base.errors import RBForgeError
from rbforge_core.hosts.http.contract import OPERATIONS, Operation
from rbforge_core.hosts.http.middleware import DrainUnreadBody, RequireToken
from rbforge_core.hosts.http.reading import read
from rbforge_core.hosts.http.responses import failure, failure_for
from rbforge_core.hosts.http.routes import Routes


def build(routes: Routes, token: str) -> ASGIApp:
    by_path: dict[str, dict[str, Operation]] = {}
    for operation in OPERATIONS:
        by_path.setdefault(operation.path, {})[operation.method] = operation
    app = Starlette(
        routes=[_route(routes, path, operations) for path, operations in by_path.items()],
        exception_handlers={404: _no_route, 405: _no_method, Exception: _internal_error},
    )
    app.router.redirect_slashes = False
    return DrainUnreadBody(RequireToken(app, token))


def _route(routes: Routes, path: str, operations: Mapping[str, Operation]) -> Route:
    """One for all of a path's methods, so that a 405 names them all."""
    handlers = {method: getattr(routes, operation.name) for method, operation in operations.items()}

    async def endpoint(request: Request) -> Response:
        method = "GET" if request.method == "HEAD" else request.method
        try:
            response: Response = await handlers[method](request, await read(request, operations[method]))
        except (HTTPException, RBForgeError, OSError) as error:
            return failure_for(error)
        except ClientDisconnect:
            return failure(400, "the client left")
        return response

    return Route(path, endpoint, methods=list(operations))


async def _no_route(request: Request, _error: Exception) -> Response:
    return failure(404, f"there is no route {request.scope['path']!r:.100}; /openapi.json lists them")


async def _no_method(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException) and error.headers
    return failure(405, f"this route takes {error.headers['Allow']}, not {request.method:.20}", error.headers)


async def _internal_error(_request: Request, _error: Exception) -> Response:
    return failure(500, "the server met a fault of its own; its log has the details")
