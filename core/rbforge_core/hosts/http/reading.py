"""Reading a request and holding it to its operation's contract."""

import asyncio

from starlette.exceptions import HTTPException
from starlette.requests import Request

from rbforge_core.base.data import Json, parse_json
from rbforge_core.base.errors import InputError, LimitError
from rbforge_core.base.files import decode_text
from rbforge_core.base.limits import KB, Limit
from rbforge_core.hosts.http import schemas
from rbforge_core.hosts.http.contract import IntegerParameter, Operation
from rbforge_core.tools.schema import problems

_BODY = "the body"
# Below this, handing a body to a thread costs more than reading it.
_SMALL = 16 * KB
_PROBLEMS_SHOWN = 5


async def read(request: Request, operation: Operation) -> Json:
    """The numbers that the request gives, by name, and the keys of its body that are not null."""
    given: Json = {} if operation.public else _numbers(request, operation)
    if operation.body is None:
        return given
    data = await _bytes(request, operation.limit)
    if len(data) < _SMALL:
        return given | _fields(data, operation.body)
    return given | await asyncio.to_thread(_fields, data, operation.body)


def _numbers(request: Request, operation: Operation) -> dict[str, int]:
    known = [number.name for number in operation.numbers if number.place == "query"]
    for name in request.query_params:
        if name not in known:
            raise InputError(
                f"there is no parameter {name!r:.60}; this route takes {', '.join(known) or 'none'}"
            )
    found = {}
    for number in operation.numbers:
        if number.place == "query":
            texts = request.query_params.getlist(number.name)
        else:
            # Some clients send the header empty when they have no value for it.
            texts = [text for text in request.headers.getlist(number.name) if text]
        if texts:
            found[number.name] = _number(number, ",".join(texts))
    return found


def _number(number: IntegerParameter, text: str) -> int:
    most = schemas.whole(number.least)["maximum"]
    if text.isascii() and text.isdecimal() and len(text) < 20 and number.least <= int(text) <= most:
        return int(text)
    raise InputError(f"{number.name} must be a whole number from {number.least} to {most}, not {text!r:.60}")


async def _bytes(request: Request, limit: Limit) -> bytes:
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise HTTPException(415, "the body must not be compressed: send plain JSON, with no Content-Encoding")
    if (length := request.headers.get("content-length", "")).isdecimal():
        limit.check(int(length), _BODY)
    # A chunked body states no length, so it is counted as it comes.
    data = bytearray()
    async for chunk in request.stream():
        limit.check(len(data) + len(chunk), _BODY)
        data += chunk
    return bytes(data)


def _fields(data: bytes, schema: Json) -> Json:
    text = decode_text(data, _BODY)
    if not text.strip():
        if schema["required"]:
            raise InputError(f"the body is empty; send a JSON object with {', '.join(schema['required'])}")
        return {}
    try:
        value = parse_json(text, _BODY)
    except LimitError as error:
        # Nesting that is too deep gets 400, not the 413 of other limits.
        raise InputError(str(error)) from None
    if not isinstance(value, dict):
        raise InputError(f"the body must be a JSON object, with keys among {', '.join(schema['properties'])}")
    fields = _known(value, schema, _BODY)
    if found := problems(schema, fields):
        raise InputError(f"bad body: {'; '.join(map(str, found[:_PROBLEMS_SHOWN]))}")
    return fields


def _known(values: Json, schema: Json, name: str) -> Json:
    """Our own keys, without nulls. What is the tool's, such as its arguments, passes untouched."""
    known = schema["properties"]
    fields: Json = {}
    for key, value in values.items():
        if key not in known:
            # The schema would refuse it too, but without saying which keys there are.
            raise InputError(f"{name} cannot have the key {key!r:.60}; it takes {', '.join(known)}")
        if isinstance(value, dict) and "properties" in known[key]:
            fields[key] = _known(value, known[key], key)
        elif isinstance(value, float) and value.is_integer():
            # To JSON Schema, 10.0 is an integer.
            fields[key] = int(value)
        elif value is not None or "null" not in known[key]["type"]:
            fields[key] = value
    return fields
