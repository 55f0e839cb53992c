"""What a damaged file still holds: the sides of a git conflict, and the sections that are sound."""

import re
from typing import NamedTuple

from rbforge_core.rbmem.snapshot import Snapshot

_CONFLICT = re.compile(
    rb"^<{7}[^\n]*\n(?P<ours>.*?)(?:^\|{7}[^\n]*\n(?P<base>.*?))?^={7}\r?\n(?P<theirs>.*?)^>{7}[^\n]*\n?",
    re.MULTILINE | re.DOTALL,
)
_SECTION_START = re.compile(rb"(?m)^(?=\[SECTION:|=== SECTION:)")
_MARKER = re.compile(rb"(?m)^(<{7}|={7}|>{7})(?: |\r?$)")


class MergeSides(NamedTuple):
    """`base` is the common ancestor, and is empty if there is none or it is not known."""

    base: Snapshot
    ours: Snapshot
    theirs: Snapshot


def sides_of(snapshot: Snapshot) -> MergeSides | None:
    """None unless the file has conflicts, each with all three of its markers."""
    markers = [marker[:1] for marker in _MARKER.findall(snapshot.utf8)] if snapshot.damage else []
    if not markers or markers != [b"<", b"=", b">"] * (len(markers) // 3):
        return None

    def side(name: str) -> Snapshot:
        return Snapshot.parse(_CONFLICT.sub(lambda conflict: conflict[name] or b"", snapshot.utf8))

    has_base = b"\n|||||||" in snapshot.utf8
    return MergeSides(side("base") if has_base else Snapshot.missing(), side("ours"), side("theirs"))


def sound_sections(damaged: Snapshot) -> dict[str, bytes]:
    """Every section that is sound when read alone, also past the point where parsing stopped."""
    sections: dict[str, bytes] = {}
    for part in (damaged, *map(Snapshot.parse, _SECTION_START.split(damaged.utf8))):
        for path in part.paths():
            raw = part.raw(path)
            if raw and path not in sections and not Snapshot.parse(raw).damage:
                sections[path] = raw
    return sections
