"""The items of a `hosts` grant: a host, or a rule that allows one method on some of its paths."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from rbforge_core.base.errors import InputError

DEFAULT_PORTS = {"http": 80, "https": 443}
READING_METHODS = ("GET", "HEAD")
_WEBDAV_METHODS = ("PROPFIND", "PROPPATCH", "MKCOL", "COPY", "MOVE", "LOCK", "UNLOCK", "REPORT")
METHODS = (*READING_METHODS, "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "QUERY", "PURGE", *_WEBDAV_METHODS)
_FORMS = "write name or name:port, *.name for its subdomains, or a rule such as GET api.example.com/v1/*"
_LONGEST_HOST = 260
_ESCAPE = r"%([0-9A-Fa-f]{2})"
# Servers disagree on whether these separate two parts of a path.
_UNCLEAR_SEPARATOR = r"//|\\|%(?:25)*(?:2F|5C)"


class HostRule(NamedTuple):
    """With no port it allows every port, and with no method every request and every other protocol."""

    name: str
    port: int | None = None
    method: str = ""
    path: str = ""

    @classmethod
    def parse(cls, text: str) -> "HostRule":
        """Raises InputError with the cause and an example."""
        try:
            return _parse(text.strip())
        except ValueError as error:
            meant = _likely_meant(text.strip())
            advice = f"write {meant!r}" if meant else _FORMS
            raise InputError(f"{text[:60]!r} {error}; {advice}") from None

    @property
    def host(self) -> str:
        return join_host(self.name, self.port)

    def reaches(self, name: str, port: int | None) -> bool:
        """Whether it allows anything at all on that host."""
        named = name.endswith(self.name[1:]) if self.name.startswith("*.") else name == self.name
        return named and self.port in (None, port)

    def covers(self, other: "HostRule") -> bool:
        """Whether it allows all that `other` does."""
        if not self.reaches(other.name, other.port):
            return False
        return not self.method or (self.method == other.method and self._covers_path(other.path))

    def _covers_path(self, path: str) -> bool:
        if not self.path.endswith("*"):
            return path == self.path
        start = self.path[:-1]
        # A `*` never stands for an unclear separator. A rule can still spell one out.
        return path.startswith(start) and not re.search(_UNCLEAR_SEPARATOR, path[len(start) - 1 :])

    def __str__(self) -> str:
        return f"{self.method} {self.host}{self.path}" if self.method else self.host


def parse_rules(items: Iterable[str]) -> list[HostRule]:
    """The items that are well formed. Any other allows nothing."""
    rules = []
    for item in items:
        try:
            rules.append(_parse(item))
        except ValueError:
            continue
    return rules


def covers_host(granted: Iterable[str], item: str) -> bool:
    """Whether the granted items allow all that `item` does."""
    return any(own.covers(wanted) for wanted in parse_rules([item]) for own in parse_rules(granted))


def reaches_host(granted: Iterable[str], target: str) -> bool:
    """Whether a connection to `target` may be opened, which a rule on that host is enough for."""
    host = split_host(target)
    return host is not None and any(own.reaches(*host) for own in parse_rules(granted))


def normal_path(path: str) -> str:
    """The one spelling of a path that rules are matched against. Raises ValueError if it can climb."""
    if not re.fullmatch(r"/[!-~]*", path) or re.search(r"[?#]|%(?![0-9A-Fa-f]{2})", path):
        raise ValueError("holds a character that a path must percent-encode")
    decoded = path
    # Some servers decode more than once, or drop what follows a semicolon.
    for _ in range(4):
        decoded = re.sub(_ESCAPE, lambda match: chr(int(match[1], 16)), decoded)
    if re.search(rf"[/\\]\.\.?\s*(?:[/\\;?#]|$)|\0|{_ESCAPE}", decoded):
        raise ValueError("has a . or .. part in its path, or an encoding that could hide one")
    return re.sub(_ESCAPE, _normal_escape, path)


def _normal_escape(match: re.Match[str]) -> str:
    character = chr(int(match[1], 16))
    return character if re.fullmatch(r"[A-Za-z0-9._~-]", character) else match[0].upper()


def _parse(text: str) -> HostRule:
    if "://" in text:
        raise ValueError("is a URL")
    method, _, rest = text.rpartition(" ")
    host, slash, path = rest.partition("/")
    method, path = method.strip().upper(), slash + path
    wildcard = "*." if host.startswith("*.") else ""
    found = split_host(host.removeprefix(wildcard))
    if text in METHODS or not found or (wildcard and re.search(r":|(?:^|\.)\d+$", found[0])):
        raise ValueError("does not name a host")
    if not (method or path):
        return HostRule(wildcard + found[0], found[1])
    if not (method and path):
        raise ValueError("needs both a method and a path")
    if method not in METHODS:
        raise ValueError("does not start with one HTTP method")
    if "*" in path[:-1]:
        raise ValueError("may have * only at the end of its path")
    if "?" in path:
        raise ValueError("has a query, which rules do not look at")
    return HostRule(wildcard + found[0], found[1], method, normal_path(path))


def _likely_meant(text: str) -> str:
    """The item for a URL, or for a rule with no path or with a query. Empty if that is unclear."""
    found = re.fullmatch(r"(?:(\w+) +)?(\w+://)?([^/?# ]+)([^?# ]*)(?:[?#]\S*)?", text[:_LONGEST_HOST])
    if not found:
        return ""
    method, scheme, host, path = found.groups("")
    if not (method or scheme):
        return ""
    is_whole_host = path in ("", "/", "/*")
    meant = host if is_whole_host and not method else f"{method or 'GET'} {host}{path or '/*'}"
    return "".join(map(str, parse_rules([meant])))


def split_host(text: str) -> tuple[str, int | None] | None:
    """`name`, `name:port` or `[address]:port` in canonical form; None for anything else."""
    if len(text) > _LONGEST_HOST:
        return None
    match = re.fullmatch(r"(?:\[([0-9A-Fa-f:.]+)\]|([^:/@\[\]\s]+))(?::([0-9]{1,5}))?", text)
    name, port = (match[1] or match[2], match[3]) if match else (text, None)
    if port is not None and not 0 < int(port) < 65536:
        return None
    canonical = _canonical_name(name)
    return (canonical, int(port) if port else None) if canonical else None


def join_host(name: str, port: int | None) -> str:
    name = f"[{name}]" if ":" in name else name
    return name if port is None else f"{name}:{port}"


def _canonical_name(name: str) -> str | None:
    # Resolvers read `127.1` and `0x7f000001` as addresses, so only the plain spelling is a valid one.
    if ":" in name or re.search(r"(?i)(?:^|\.)(?:[0-9]+|0x[0-9a-f]*)\.?$", name):
        import ipaddress

        try:
            address = ipaddress.ip_address(name)
        except ValueError:
            return None
        return None if "%" in name else str(getattr(address, "ipv4_mapped", None) or address)
    try:
        name = (name if name.isascii() else name.encode("idna").decode()).lower().removesuffix(".")
    except UnicodeError:
        return None
    valid = len(name) < 254 and re.fullmatch(r"[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*", name)
    return name if valid else None
