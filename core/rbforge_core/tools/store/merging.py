"""The three-way merge of memory files. It reads no ledger, so it decides nothing about what may run."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

from rbforge_core.base.errors import InputError
from rbforge_core.rbmem import DamagedError, Edit, Section, Snapshot
from rbforge_core.rbmem.edit import APPENDING_TYPES
from rbforge_core.rbmem.salvage import MergeSides
from rbforge_core.tools.store import revocations, shapes

_MERGED_AS_TOOLS = (shapes.RECORDS, shapes.QUEUE, shapes.REVOCATIONS)


class Merged(NamedTuple):
    snapshot: Snapshot
    conflicts: dict[str, str]
    """For each section that both sides rewrote, the section in which their version is kept."""

    def notes(self) -> list[str]:
        return [
            f"both sides changed the section {path}: ours is in its place, and theirs is in {kept_in}"
            for path, kept_in in self.conflicts.items()
        ]


def merge(sides: MergeSides) -> Merged:
    """Nothing that either side added is lost. A damaged ancestor counts as far as it can be read."""
    for whose, side in (("our", sides.ours), ("their", sides.theirs)):
        if side.damage:
            raise DamagedError(
                f"{whose} side of the merge is damaged at {side.damage}. "
                "Run `rbforge doctor --repair` on that branch, commit, and merge again"
            )
    if sides.ours.is_blank or sides.theirs.is_blank:
        return Merged(sides.theirs if sides.ours.is_blank else sides.ours, {})
    return _Merge(sides).run()


class _Merge:
    """Starts from our side, and makes their changes to it."""

    def __init__(self, sides: MergeSides) -> None:
        self._sides = sides
        self._base, self._ours, self._theirs = sides
        self._edit = Edit(_with_merged_meta(sides))
        self._conflicts: dict[str, str] = {}
        self._revocations = [each for side in sides for each in revocations.all_listed(side)]

    def run(self) -> Merged:
        paths = dict.fromkeys(self._ours.paths() + self._theirs.paths())
        names: dict[str, None] = {}
        for path in (path for path in paths if self._ours.raw(path) != self._theirs.raw(path)):
            prefix, _, name = path.rpartition(".")
            if f"{prefix}." in _MERGED_AS_TOOLS:
                names[name] = None
            elif path != shapes.REGISTRY:
                self._merge_section(path)
        taken_from = {name: self._merge_tool(name) for name in names}
        self._merge_registry(taken_from)
        revocations.write(self._edit, self._revocations)
        return Merged(self._edit.result(), self._conflicts)

    def _changed(self, side: Snapshot, *paths: str) -> bool:
        return any(side.raw(path) != self._base.raw(path) for path in paths)

    def _take(self, side: Snapshot, path: str) -> None:
        if raw := side.raw(path):
            if side is not self._ours:
                self._edit.put_raw(path, raw)
        else:
            self._edit.delete(path)

    def _merge_section(self, path: str) -> None:
        base, ours, theirs = (side.get(path) for side in self._sides)
        if not self._changed(self._theirs, path):
            return
        if not self._changed(self._ours, path) or not ours or _says_the_same(ours, base):
            self._take(self._theirs, path)
        elif not theirs or _says_the_same(theirs, ours) or _says_the_same(theirs, base):
            return
        elif ours.type == theirs.type and ours.type in APPENDING_TYPES:
            lines = [section.content.splitlines() if section else [] for section in (base, ours, theirs)]
            content = "\n".join(_merge_items(*lines))
            self._edit.put_raw(path, ours._replace(content=content).render().encode())
        elif not (path.startswith(shapes.CASES) and self._merge_cases(path)):
            self._keep_theirs_aside(path)

    def _merge_cases(self, path: str) -> bool:
        """False if they cannot be read, or if both sides saved different cases under one name."""
        with suppress(InputError, LookupError, TypeError):
            base, ours, theirs = (shapes.read_object(side, path) for side in self._sides)
            cases = _merge_items(base.get("cases", []), ours["cases"], theirs["cases"])
            if len({case["name"] for case in cases}) == len(cases):
                self._edit.put_json(path, ours | {"cases": cases})
                return True
        return False

    def _keep_theirs_aside(self, path: str) -> None:
        places = (f"conflicts{number if number > 1 else ''}.{path}" for number in count(1))
        place = next(place for place in places if place not in self._ours and place not in self._theirs)
        marker, _, rest = (self._theirs.raw(path) or b"").partition(b"SECTION:")
        self._edit.put_raw(place, marker + b"SECTION:" + rest.replace(path.encode(), place.encode(), 1))
        self._conflicts[path] = place

    def _merge_tool(self, name: str) -> Snapshot:
        """Merge a tool's record and queue item together, and return the side whose record is kept."""
        record, item = shapes.RECORDS + name, shapes.QUEUE + name
        for side in (self._ours, self._theirs):
            self._revocations += revocations.by_status(side, shapes.read_record(side, name))
        if self._changed(self._ours, record, item) and self._changed(self._theirs, record, item):
            return self._merge_versions(name)
        side = self._theirs if self._changed(self._theirs, record, item) else self._ours
        self._take(side, record)
        self._take(side, item)
        return side

    def _merge_versions(self, name: str) -> Snapshot:
        record, item = shapes.RECORDS + name, shapes.QUEUE + name
        base, ours, theirs = (
            shapes.read_record(side, name) if record in side else None for side in self._sides
        )
        candidates = [_by_digest(shapes.candidates_in(side, name)) for side in self._sides]
        waiting = {digest: (candidates[2] | candidates[1])[digest] for digest in _merge_items(*candidates)}
        side = self._theirs if _prefers_theirs(base, ours, theirs) else self._ours
        if waiting and record not in side:
            # One side removed the tool, but the other has proposed a successor, which needs its record.
            side = self._ours if side is self._theirs else self._theirs
        kept, other = (ours, theirs) if side is self._ours else (theirs, ours)
        if other and not other.fault and _digest(other) != _digest(base):
            waiting = _by_digest([other]) | waiting
        waiting.pop(_digest(kept), None)
        self._take(side, record)
        if waiting:
            self._edit.put_json(item, *shapes.merged_queue_item(list(waiting.values())))
        elif shapes.candidates_in(side, name):
            self._edit.delete(item)
        else:
            self._take(side, item)
        return side

    def _merge_registry(self, taken_from: dict[str, Snapshot]) -> None:
        if shapes.REGISTRY not in self._ours and shapes.REGISTRY not in self._theirs:
            return
        ours, theirs = shapes.registry_entries(self._ours), shapes.registry_entries(self._theirs)
        entries = {name: entry for name, entry in (theirs | ours).items() if name not in taken_from}
        for name, side in taken_from.items():
            if entry := (ours if side is self._ours else theirs).get(name):
                entries[name] = entry
        if entries != ours:
            listed = [entries[name] for name in sorted(entries)]
            self._edit.put_json(shapes.REGISTRY, *shapes.registry_section(listed))


def _with_merged_meta(sides: MergeSides) -> Snapshot:
    """Our side, under their meta block if only they have changed it."""
    base, ours, theirs = (side.meta._replace(last_updated=None) for side in sides)
    if ours != base or theirs == base:
        return sides.ours
    return Snapshot.parse(sides.theirs.preamble + sides.ours.utf8.removeprefix(sides.ours.preamble))


def _prefers_theirs(
    base: shapes.FileRecord | None, ours: shapes.FileRecord | None, theirs: shapes.FileRecord | None
) -> bool:
    """Whose record stays, when both sides have touched a tool. A new version outlasts a removal."""
    if _digest(ours) != _digest(theirs):
        return _digest(ours) == _digest(base) or (not ours and _digest(theirs) != _digest(base))
    if not (ours and theirs):
        return False
    before, our_status, their_status = (each and each.record.get("status") for each in (base, ours, theirs))
    if our_status == their_status:
        return shapes.metrics_in(theirs.record).usage_count > shapes.metrics_in(ours.record).usage_count
    return their_status == shapes.REVOKED or our_status == before


def _merge_items(base: Any, ours: Any, theirs: Any) -> list[Any]:
    """Ours without what they deleted, followed by what they added."""
    kept = [item for item in ours if item in theirs or item not in base]
    return kept + [item for item in theirs if item not in base and item not in ours]


def _says_the_same(one: Section, other: Section | None) -> bool:
    """Whether they differ only in their times and authors. What an encrypted section says is not known."""
    if other is None or one.type == "encrypted":
        return False
    return (one.type, one.content, one.graph_lines) == (other.type, other.content, other.graph_lines)


def _digest(found: shapes.FileRecord | None) -> str:
    return found.proposal.digest if found else ""


def _by_digest(records: Sequence[shapes.FileRecord]) -> dict[str, shapes.FileRecord]:
    return {found.proposal.digest: found for found in records}
