"""Questions about tools: ranked search and graph neighbours from `rbmem`, and what was approved before."""

from typing import NamedTuple

from rbforge_core.rbmem import RbmemClient
from rbforge_core.tools.store.shapes import RECORDS
from rbforge_core.tools.versions.records import Status, Version
from rbforge_core.tools.versions.registry import Registry


class Neighbour(NamedTuple):
    relation: str
    other: str
    outgoing: bool


def search(registry: Registry, rbmem: RbmemClient, text: str) -> list[str]:
    """Names of tools, best match first."""
    paths = [section["path"] for section in rbmem.query(registry.path, text)["sections"]]
    # The real rbmem can leave out a section that is asked for by name.
    names = dict.fromkeys(
        [text.strip(), *(path.removeprefix(RECORDS) for path in paths if path.startswith(RECORDS))]
    )
    return [name for name in names if registry.find(name)]


def neighbours(registry: Registry, rbmem: RbmemClient) -> dict[str, list[Neighbour]]:
    """Each tool's relations, by its name. One call serves every tool until the file changes."""
    found: dict[str, list[Neighbour]] = {}
    for edge in rbmem.graph(registry.path)["edges"]:
        for end, other, outgoing in ((edge["from"], edge["to"], True), (edge["to"], edge["from"], False)):
            if edge["type"] != "contains" and end.startswith(RECORDS):
                found.setdefault(end.removeprefix(RECORDS), []).append(
                    Neighbour(edge["type"], other, outgoing)
                )
    return found


def approved_before(registry: Registry, version: Version) -> Version | None:
    """The approved version that `version` is compared with."""
    # Never a revoked version: a diff against one would hide the code that it was revoked for.
    approved = [
        (other.decision.id, other)
        for other in registry.versions(version.name)
        if other.id != version.id and other.status is Status.ADMITTED and other.decision
    ]
    return max(approved)[1] if approved else None
