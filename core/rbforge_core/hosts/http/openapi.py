"""The OpenAPI document."""

import re
from typing import Any

from rbforge_core import __version__
from rbforge_core.base.data import Json
from rbforge_core.hosts.http import schemas
from rbforge_core.hosts.http.contract import OPERATIONS, IntegerParameter, Operation
from rbforge_core.hosts.http.responses import JSON
from rbforge_core.hosts.http.schemas import ERROR

_GUARDED = {
    400: ("The request cannot be used as it is.", ERROR),
    401: ("The token is missing or wrong.", ERROR),
    503: ("The workspace cannot be used, or the server is stopping.", ERROR),
}


def document() -> dict[str, Any]:
    paths: dict[str, dict[str, Any]] = {}
    for operation in OPERATIONS:
        paths.setdefault(operation.path, {})[operation.method.lower()] = _operation(operation)
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "RBForge Workbench",
            "version": __version__,
            "description": "Forge and run tools, and start and follow goals. No operation approves a tool.",
        },
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas.NAMED,
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer", "description": "The server's RBFORGE_TOKEN."}
            },
        },
    }


def _operation(operation: Operation) -> dict[str, Any]:
    described: dict[str, Any] = {"operationId": operation.name, "summary": operation.summary}
    answers = dict(operation.answers)
    if operation.public:
        described["security"] = []
    else:
        answers |= _GUARDED
    if parameters := _parameters(operation):
        described["parameters"] = parameters
    if operation.body:
        described["requestBody"] = {
            "required": bool(operation.body["required"]),
            "content": {JSON: {"schema": _linked(operation.body)}},
        }
        answers[413] = (f"The body is over {operation.limit.describe()}.", ERROR)
        answers[415] = ("The body is compressed.", ERROR)
    described["responses"] = {str(status): _response(*answers[status]) for status in sorted(answers)}
    return described


def _parameters(operation: Operation) -> list[dict[str, Any]]:
    in_path = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string", "minLength": 1}}
        for name in re.findall(r"{(\w+)}", operation.path)
    ]
    return in_path + [
        {"name": one.name, "in": one.place, "description": one.meaning, "schema": _number(one)}
        for one in operation.numbers
    ]


def _number(number: IntegerParameter) -> Json:
    whole = schemas.whole(number.least)
    return {"anyOf": [whole, {"type": "string", "const": ""}]} if number.place == "header" else whole


def _response(meaning: str, schema: Json | None) -> dict[str, Any]:
    if schema is None:
        return {"description": meaning}
    if schema is schemas.EVENT:
        # OpenAPI 3.1 has no way to describe the items of a stream.
        meaning += " Each has an id, its type as its event name, and an Event as its data."
        return {"description": meaning, "content": {"text/event-stream": {}}}
    return {"description": meaning, "content": {JSON: {"schema": _linked(schema)}}}


def _linked(schema: Json) -> Json:
    for name, named in schemas.NAMED.items():
        if named is schema:
            return {"$ref": f"#/components/schemas/{name}"}
    return schema | {"items": _linked(schema["items"])} if "items" in schema else schema
