"""Canonical JSON and the hashes taken over it.

A whole number must print without a point. Values are made plain once, where they enter (`plain`, `parse`)
or are computed (`r6`), so that printing is left to the C encoder.
"""

import hashlib
import json
import math
from collections.abc import Callable, Mapping
from typing import Any

from rbforge_core.base.data import Json, check_nesting
from rbforge_core.base.errors import InputError
from rbforge_core.base.limits import Limit

LARGEST_WHOLE = 2**53

canon: Callable[[Any], str] = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, separators=(",", ":"), sort_keys=True
).encode
compact: Callable[[Any], str] = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, separators=(",", ":")
).encode


def sha256(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def digest(value: Any) -> str:
    """The hash of a plain value's canonical text."""
    return sha256(canon(value).encode())


def without(document: Json, *keys: str) -> Json:
    return {key: value for key, value in document.items() if key not in keys}


def tidy(number: float) -> float:
    """A finite number as the format holds it: a double, which is an `int` when whole and exact."""
    number = float(number)
    return int(number) if number.is_integer() and abs(number) <= LARGEST_WHOLE else number


def r6(number: float) -> float:
    return tidy(round(number, 6))


def clip(number: float, low: float, high: float) -> float:
    return low if number < low else high if number > high else number


def is_number(value: object) -> bool:
    return type(value) in (int, float)


def plain(value: object, name: str) -> Any:
    """A copy of a caller's value that prints canonically, or an InputError that says why there is none."""
    check_nesting(value, name)
    room = Limit.DOCUMENT.get()

    def copy(part: object) -> Any:
        nonlocal room
        room -= len(part) + 1 if isinstance(part, str) else 1
        if room < 0:
            raise Limit.DOCUMENT.refusal(name)
        if isinstance(part, Mapping):
            if not all(isinstance(key, str) for key in part):
                raise ValueError("a key is not text")
            return {copy(key): copy(item) for key, item in part.items()}
        return [copy(item) for item in part] if isinstance(part, list | tuple) else _scalar(part)

    try:
        return copy(value)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{name} cannot be written as JSON: {error}") from None


def parse(line: bytes) -> Any:
    """One line of a strand as a plain value. ValueError says why it is not JSON."""
    try:
        value = _DECODER.decode(line.decode())
    except RecursionError:
        raise Limit.NESTING.refusal("the line") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"{error.msg.removesuffix(' at')} at column {error.colno}") from None
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8") from None
    if len(line) > 400:
        check_nesting(value, "the line")
    if b"\\ud" in line or b"\\uD" in line:
        _scalar(compact(value))
    return value


def _scalar(value: object) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int | float):
        return _finite(value)
    if not isinstance(value, str):
        raise ValueError(f"it holds a {type(value).__name__}")
    try:
        return value.encode().decode()
    except UnicodeEncodeError:
        raise ValueError("it holds half of a surrogate pair") from None


def _finite(spelling: str | float) -> float:
    number = float(spelling)
    if not math.isfinite(number):
        raise ValueError(f"{str(spelling)[:30]} is not a finite number")
    return tidy(number)


_DECODER = json.JSONDecoder(parse_float=_finite, parse_int=_finite, parse_constant=_finite)
