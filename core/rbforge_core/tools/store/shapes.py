"""Tools as the memory file holds them: upstream's shapes, plus our keys."""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from rbforge_core.base.clock import timestamp
from rbforge_core.base.data import Json, parse_json
from rbforge_core.base.errors import InputError
from rbforge_core.ledger.tools import RegisteredRow, ToolRow
from rbforge_core.rbmem import Graph, Relation, Snapshot
from rbforge_core.tools.checks.requirements import fits_its_lock
from rbforge_core.tools.proposals.lock import LOCK_KEY, PackageLock
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.versions.records import Metrics, Status, Version
from rbforge_core.tools.versions.trial import Trial

RECORDS = "tools.custom."
QUEUE = "tools.review_queue."
CASES = "tools.cases."
REVOCATIONS = "tools.revocations."
REGISTRY = "tools.registry"
VALIDATED, REVOKED = "validated", "revoked"
LISTED_IN = "revocations"
"""A revoked record's key that names the section with the revocation."""

_TAIL = 1200
_PROPOSAL_KEYS = (
    "description",
    "schema",
    "implementation",
    "category",
    "dependencies",
    "language",
    "grants",
    "packages",
    "limits",
)
_REPORTED = {
    Status.ADMITTED: VALIDATED,
    Status.UNCHECKED: VALIDATED,
    Status.FAILED: "sandbox_failed",
    Status.QUEUED: "candidate",
    Status.UNDECIDED: "candidate",
    Status.REJECTED: "rejected",
    Status.REVOKED: REVOKED,
}


class FileRecord(NamedTuple):
    """A record as it was read from the file. With a `fault`, the proposal only carries the section's text."""

    proposal: Proposal
    record: Json
    fault: str = ""


def names_under(snapshot: Snapshot, prefix: str) -> list[str]:
    names = (path.removeprefix(prefix) for path in snapshot.paths(prefix))
    return [name for name in names if name and "." not in name]


def checksum(snapshot: Snapshot, name: str) -> str:
    """Of a tool's record and its queue item, since either can hold the version that is to run."""
    sections = (snapshot.raw(prefix + name) or b"" for prefix in (RECORDS, QUEUE))
    return hashlib.sha256(b"".join(sections)).hexdigest()[:32]


def read_object(snapshot: Snapshot, path: str) -> Json:
    """A section's JSON object; empty if there is no such section."""
    section = snapshot.get(path)
    value = parse_json(section.content, path) if section else {}
    if not isinstance(value, dict):
        raise InputError(f"{path} is not a JSON object")
    return value


def read_record(snapshot: Snapshot, name: str) -> FileRecord:
    try:
        record = read_object(snapshot, RECORDS + name)
        return FileRecord(proposal_in(record, name), record)
    except InputError as error:
        section = snapshot.get(RECORDS + name)
        text = section.content if section else ""
        return FileRecord(
            Proposal(name, "This record cannot be read.", {}, text, "unreadable"), {}, str(error)
        )


def candidates_in(snapshot: Snapshot, name: str) -> list[FileRecord]:
    """The successors that a tool's queue item holds. Only a merge leaves more than one."""
    candidates = []
    with suppress(InputError):
        item = read_object(snapshot, QUEUE + name)
        more = item.get("more_candidates")
        for record in (item.get("candidate"), *(more if isinstance(more, list) else ())):
            if isinstance(record, dict):
                candidates.append(FileRecord(proposal_in(record, name), record))
    return candidates


def registry_entries(snapshot: Snapshot) -> dict[str, Json]:
    """By name. A registry that cannot be read has none."""
    try:
        tools = read_object(snapshot, REGISTRY).get("tools")
    except InputError:
        return {}
    entries = (entry for entry in tools if isinstance(entry, dict)) if isinstance(tools, list) else ()
    return {entry["name"]: entry for entry in entries if isinstance(entry.get("name"), str)}


def proposal_in(record: Json, name: str) -> Proposal:
    if record.get("name", name) != name:
        raise InputError(f"the record of {name} carries another name")
    # These two are not in the digest, so an odd value is no reason to refuse the record.
    forger = record.get("forged_by")
    extras = {
        "forged_by": forger[:200] if isinstance(forger, str) else "unknown",
        "review_required": bool(record.get("review_required") or record.get("high_impact")),
    }
    proposal = Proposal.from_fields(
        {"name": name, **{key: record.get(key) for key in _PROPOSAL_KEYS}, **extras}
    )
    if record.get(LOCK_KEY) is None:
        return proposal
    locked = replace(proposal, lock=PackageLock.parse(record[LOCK_KEY]))
    # The digest does not cover the lock, so one that was made for other requirements is left out.
    return locked if fits_its_lock(locked) else proposal


def metrics_in(record: Json) -> Metrics:
    stored = record.get("metrics")
    if not isinstance(stored, dict):
        return Metrics()
    uses, successes, last = (stored.get(key) for key in Metrics._fields)
    if not (isinstance(uses, int) and isinstance(successes, int) and 0 <= successes <= uses < 2**53):
        return Metrics()
    return Metrics(uses, successes, last if isinstance(last, str) else None)


def number_in(record: Json) -> int:
    match = re.fullmatch(r"0\.([1-9][0-9]{0,5})\.0", str(record.get("version")))
    return int(match[1]) if match else 1


def record_of(version: Version, tool: ToolRow) -> Json:
    proposal = version.proposal
    tested = version.trial if version.status is not Status.QUEUED else None
    return {
        "record_schema": "rbforge.forged_tool.v1",
        "name": proposal.name,
        "description": proposal.description,
        "schema": proposal.schema,
        "schema_version": "json-schema-2020-12",
        "implementation": proposal.source,
        "language": "python",
        "category": proposal.category,
        "dependencies": list(proposal.dependencies),
        "version": _version_text(version.number),
        "status": _REPORTED[version.status],
        "forged_by": proposal.forged_by,
        "registered_at": version.created_at,
        "validation": sandbox_object(proposal, tested) if tested else {},
        "metrics": Metrics.from_row(tool).to_dict(),
        "timestamp_policy": "rbmem_cli_temporal_fields_are_authoritative",
        "digest": proposal.digest,
        "grants": proposal.asks.to_dict(),
        **proposal.packages_and_limits(),
        **({LOCK_KEY: proposal.lock.to_dict()} if proposal.lock else {}),
        # So that another person's ledger asks for review too.
        "review_required": bool(tool.reviewed),
        **({LISTED_IN: REVOCATIONS + proposal.name} if version.status is Status.REVOKED else {}),
    }


def sandbox_object(proposal: Proposal, trial: Trial, warnings: Sequence[str] = ()) -> Json:
    test = [f"result = tool(**json.loads({trial.arguments!r}))", "assert result is not None"]
    test += [f"assert {key!r} in result" for key in proposal.expected_output_keys]
    return {
        "ok": not trial.problem,
        "backend": trial.containment,
        "returncode": trial.returncode,
        "stdout_tail": trial.stdout[-_TAIL:],
        "stderr_tail": f"{trial.stderr}\n{trial.problem}".strip()[-_TAIL:],
        "generated_test": "\n".join(test),
        "static_warnings": list(warnings),
    }


def record_graph(proposal: Proposal, registered: bool) -> Graph:
    relations = [
        Relation(REGISTRY, "registered_in" if registered else "candidate_for"),
        *(Relation(_label(dependency), "depends_on") for dependency in proposal.dependencies),
        Relation(f"tool_categories.{_label(proposal.category)}", "categorized_as"),
    ]
    return Graph("tool", tuple(relations))


def queue_item(version: Version, tool: ToolRow) -> tuple[Json, Graph]:
    item = {
        "tool": RECORDS + version.name,
        "category": version.proposal.category,
        "reason": version.reason,
        "queued_at": version.queued_at,
        "digest": version.digest,
    }
    successor = {} if tool.stored_id == version.id else {"candidate": record_of(version, tool)}
    return item | successor, _queue_graph(version.name)


def merged_queue_item(waiting: Sequence[FileRecord]) -> tuple[Json, Graph]:
    first, *more = (found.record | {"status": _REPORTED[Status.QUEUED]} for found in waiting)
    proposal = waiting[0].proposal
    item = {
        "tool": RECORDS + proposal.name,
        "category": proposal.category,
        "reason": "it came from a merge",
        "queued_at": timestamp(),
        "digest": proposal.digest,
        "candidate": first,
    }
    return item | ({"more_candidates": more} if more else {}), _queue_graph(proposal.name)


def registry_entry(row: RegisteredRow) -> Json:
    return {
        "name": row.name,
        "section": RECORDS + row.name,
        "category": row.category,
        "version": _version_text(row.number),
        "dependencies": [] if row.dependencies == "[]" else json.loads(row.dependencies),
        "registered_at": row.created_at,
        "usage_count": row.usage_count,
        "success_rate": Metrics.from_row(row).success_rate,
        "status": VALIDATED,
    }


def registry_section(entries: list[Json]) -> tuple[Json, Graph]:
    graph = Graph("tool_registry", tuple(Relation(RECORDS + entry["name"], "indexes") for entry in entries))
    return {"schema": "rbforge.tool_registry.v1", "updated_by": "RBForge", "tools": entries}, graph


def _queue_graph(name: str) -> Graph:
    return Graph("review_item", (Relation(RECORDS + name, "reviews"),))


def _version_text(number: int) -> str:
    return f"0.{number}.0"


def _label(text: str) -> str:
    # A relation's target has no escaping; the record keeps the exact text.
    return re.sub(r"[^\w.:/@+ -]|(?<=SECTION):", "_", text).strip() or "_"
