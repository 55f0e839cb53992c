"""Turning the requests that rehearsals made into rules that can stand in for a bare host."""

import re
from collections.abc import Collection, Iterable, Sequence
from urllib.parse import unquote, urlsplit

from rbforge_core.sandbox.host_rules import (
    DEFAULT_PORTS,
    METHODS,
    HostRule,
    normal_path,
    parse_rules,
    split_host,
)
from rbforge_core.sandbox.hosts import is_private_address
from rbforge_core.sandbox.records import RecordedRequest

# A part of a path that has a digit is taken for an id, unless it is an API's version.
_VERSION = r"(?i)v\d[\w.]*"


def needed_rules(
    asked: Sequence[str], requests: Iterable[RecordedRequest], argument_values: Collection[str] = ()
) -> tuple[str, ...]:
    """The `hosts` items that allow these requests, and never more than `asked` does.

    A path ends in `*` from the first part that looks like an id or holds one of `argument_values`, since a
    real call will put something else there. A host that was not spoken to in HTTP keeps its own item.
    """
    granted, needed = parse_rules(asked), set()
    for made in filter(None, map(_as_rule, requests)):
        covering = [rule for rule in granted if rule.covers(made)]
        if bare := [rule for rule in covering if not rule.method]:
            needed.add(_narrowed(made, bare[0], argument_values))
            needed.update(_for_private_addresses(_narrowed(made, bare[0], argument_values), made, granted))
        elif covering:
            needed.add(covering[0])
            needed.update(_for_private_addresses(covering[0], made, granted))
    kept = [rule for rule in needed if not any(other != rule and other.covers(rule) for other in needed)]
    return tuple(sorted(map(str, kept)))


def _as_rule(request: RecordedRequest) -> HostRule | None:
    if request.method == "CONNECT" and (host := split_host(request.url)):
        return HostRule(*host)
    url = urlsplit(request.url)
    if not (host := split_host(url.netloc)):
        return None
    name, port = host[0], host[1] or DEFAULT_PORTS.get(url.scheme)
    if request.method not in METHODS:
        return HostRule(name, port)
    try:
        return HostRule(name, port, request.method, normal_path(url.path))
    except ValueError:
        # A probe made the path climb, which is what a rule should stop.
        return None


def _narrowed(made: HostRule, bare: HostRule, argument_values: Collection[str]) -> HostRule:
    if not made.method:
        return bare
    path = ""
    for part in made.path.split("/")[1:]:
        if _varies(unquote(part), argument_values):
            return bare._replace(method=made.method, path=f"{path}/*")
        path += f"/{part}"
    return bare._replace(method=made.method, path=path)


def _varies(part: str, argument_values: Collection[str]) -> bool:
    if "*" in part or (re.search(r"\d", part) and not re.fullmatch(_VERSION, part)):
        return True
    starts = {value.partition("/")[0] for value in argument_values} - {""}
    return part in starts or part.rpartition(".")[0] in starts


def _for_private_addresses(rule: HostRule, made: HostRule, granted: Sequence[HostRule]) -> list[HostRule]:
    """A rehearsal looks no name up, so a private address that was asked for may be where this one leads."""
    if is_private_address(made.name):
        return []
    addresses = [own for own in granted if is_private_address(own.name) and own.port in (None, made.port)]
    return [own if own.method else rule._replace(name=own.name, port=own.port) for own in addresses]
