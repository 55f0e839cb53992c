"""The format's smallest parts: whitespace, markers, `key: value` lines and times."""

import re
from datetime import UTC, datetime

from rbforge_core.base.errors import InputError

# Unicode White_Space. Python's own idea of whitespace also takes in U+001C to U+001F.
WHITESPACE = (
    " \n\t\r\v\f\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)
START, END = "[SECTION:", "[END SECTION]"
HUMAN_START, HUMAN_END = "=== SECTION:", "=== END SECTION"
SURROGATE = "[\ud800-\udfff]"

_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[Tt ](\d\d:\d\d:\d\d)(?:\.(\d+))?([Zz]|[+-]\d\d:\d\d)", re.ASCII)


def trim(text: str) -> str:
    return text.strip(WHITESPACE)


def unquote(text: str) -> str:
    return text.strip('"').strip("'")


def read_scalar(text: str) -> str | None:
    """A value as `rbmem` reads it. A `#` cuts it short even inside quotes."""
    text = trim(text)
    if text.lower() == "null":
        return None
    return trim(unquote(text).partition("#")[0]).replace('\\"', '"').replace("\\\\", "\\")


def read_fields(text: str) -> dict[str, str | None]:
    """The `key: value` lines of a block. The last of a key wins."""
    lines = (line.partition(":") for line in text.split("\n"))
    return {trim(key): read_scalar(value) for key, colon, value in lines if colon}


def quote(value: str | None) -> str:
    if value is None:
        return "null"
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'


def check_scalar(value: str, what: str) -> str:
    """`value`, or a refusal if it would be read back as something else."""
    if "#" in value or "\n" in value or "\r" in value:
        cause = "holds '#' or a line break"
    elif "SECTION" in value and any(marker in value for marker in ("SECTION:", END, HUMAN_END)):
        cause = "holds a section marker"
    elif value != trim(value).strip("\"'"):
        cause = "starts or ends with a quote or a space"
    elif not value.isascii() and re.search(SURROGATE, value):
        cause = "holds a lone surrogate"
    else:
        return value
    raise InputError(f"the {what} {value[:80]!r} cannot be kept in a memory file: it {cause}")


def read_time(text: str | None) -> str | None:
    """An RFC 3339 time in UTC, ending in Z, or None. It stays text because `datetime` drops nanoseconds."""
    match = _TIME.fullmatch(text) if text else None
    if not match:
        return None
    day, clock, fraction, offset = match.groups("")
    try:
        moment = datetime.fromisoformat(f"{day}T{clock}{offset.upper()}")
        seconds = moment.astimezone(UTC).isoformat()[:19] if moment.utcoffset() else f"{day}T{clock}"
    except (ValueError, OverflowError):
        return None
    fraction = fraction[:9].rstrip("0")
    return f"{seconds}.{fraction}{'0' * (-len(fraction) % 3)}Z" if fraction else f"{seconds}Z"


def quote_time(time: str | None) -> str:
    return "null" if time is None else quote(check_scalar(time, "time").replace("Z", "+00:00"))
