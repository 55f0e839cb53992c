"""Revocations as the memory file records them, and their exchange with a project's other ledgers."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rbforge_core.base.errors import InputError
from rbforge_core.ledger import Ledger, LedgerError
from rbforge_core.ledger.revocations import Revocation
from rbforge_core.rbmem import Edit, Snapshot
from rbforge_core.rbmem.salvage import sides_of, sound_sections
from rbforge_core.tools.store import shapes
from rbforge_core.tools.store.project import Project
from rbforge_core.tools.versions import admissions

_FORMAT = "rbforge.revocations.v1"
_EXCHANGED = "revocation logs"


def listed(snapshot: Snapshot, name: str) -> list[Revocation]:
    """The entries of `tools.revocations.NAME`."""
    try:
        entries = shapes.read_object(snapshot, shapes.REVOCATIONS + name).get("revocations")
    except InputError:
        return []
    objects = (entry for entry in entries if isinstance(entry, dict)) if isinstance(entries, list) else ()
    return [revocation for entry in objects if (revocation := Revocation.parse(entry | {"name": name}))]


def all_listed(snapshot: Snapshot) -> list[Revocation]:
    names = shapes.names_under(snapshot, shapes.REVOCATIONS)
    return [revocation for name in names for revocation in listed(snapshot, name)]


def by_status(snapshot: Snapshot, found: shapes.FileRecord) -> list[Revocation]:
    """The revocation that only a record's status reports, as release 0.1.0 and people write it."""
    name, digest = found.proposal.name, found.proposal.digest
    section = snapshot.get(shapes.RECORDS + name)
    if found.record.get("status") != shapes.REVOKED or not section:
        return []
    if shapes.LISTED_IN in found.record and any(each.digest == digest for each in listed(snapshot, name)):
        return []
    return [Revocation(name, digest, section.temporal.updated_at or "", "someone else", "")]


def in_damaged(snapshot: Snapshot) -> list[Revocation]:
    """Those on either side of a conflict, and those past the point where parsing stopped."""
    sides = sides_of(snapshot)
    revocations = []
    for side in (sides.ours, sides.theirs) if sides else (snapshot,):
        for raw in sound_sections(side).values():
            part = Snapshot.parse(raw)
            revocations += all_listed(part)
            for name in shapes.names_under(part, shapes.RECORDS):
                found = shapes.read_record(part, name)
                if shapes.LISTED_IN not in found.record:
                    revocations += by_status(part, found)
    return revocations


def write(edit: Edit, revocations: Iterable[Revocation]) -> None:
    """Add to the file those that it does not list. An entry is never taken out."""
    by_name: dict[str, list[Revocation]] = {}
    for revocation in revocations:
        by_name.setdefault(revocation.name, []).append(revocation)
    for name, group in by_name.items():
        present = {revocation.key: revocation for revocation in listed(edit.snapshot, name)}
        wanted = {revocation.key: revocation for revocation in group} | present
        if len(wanted) > len(present):
            entries = [each._asdict() for each in sorted(wanted.values(), key=lambda each: each.at)]
            edit.put_json(shapes.REVOCATIONS + name, {"schema": _FORMAT, "revocations": entries})


def are_exchanged(project: Project) -> bool:
    """Whether `exchange` has nothing left to do."""
    return project.ledger.meta(_EXCHANGED) == _exchange_stamp(project)


def _exchange_stamp(project: Project) -> str:
    return f"{project.ledger.revocations.count()} {[log.stamp() for log in project.logs]}"


def exchange(project: Project) -> None:
    """Take in what the project's other ledgers have revoked, and tell them what this one has."""
    ledger, logs = project.ledger, project.logs
    last, now = ledger.meta(_EXCHANGED), _exchange_stamp(project)
    if last == now:
        return
    found = [revocation for log in logs for revocation in log.read()]
    if last is None:
        found += (each for path in project.folder.retired() for each in _still_revoked(path, ledger))
    with ledger.db.transaction(durable=bool(found)):
        for revocation in found:
            admissions.honour(ledger, revocation, route="another checkout")
    # A revocation is safe in this ledger by now. If a log cannot be written, the next command tries again.
    with suppress(OSError):
        known = ledger.revocations.all()
        for log in logs:
            log.include(known)
        ledger.set_meta(_EXCHANGED, now)


def _still_revoked(retired: Path, ledger: Ledger) -> list[Revocation]:
    """What a ledger that 0.1.0 set aside had revoked, unless a person has approved it since."""
    earlier = Ledger(retired)
    try:
        revocations = earlier.revocations.all()
    except LedgerError:
        return []
    finally:
        earlier.db.close()
    decisions = (each for revocation in revocations for each in ledger.versions.decisions_on(revocation.name))
    approved = {decision.digest for decision in decisions if decision.kind == "approved"}
    return [revocation for revocation in revocations if revocation.digest not in approved]
