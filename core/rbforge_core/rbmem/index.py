"""Finding where each section lies in a file's bytes, and where the file is damaged."""

import codecs
import re
from typing import TYPE_CHECKING, NamedTuple

from rbforge_core.rbmem import scalars
from rbforge_core.rbmem.errors import Damage
from rbforge_core.rbmem.meta import Meta, meta_lines

if TYPE_CHECKING:
    from rbforge_core.rbmem.section_health import SectionHealth

NOT_TEXT = "not valid text; save the file as UTF-8"

_START, _END = scalars.START.encode(), scalars.END.encode()
_HUMAN_START, _HUMAN_END = scalars.HUMAN_START.encode(), scalars.HUMAN_END.encode()
_WIDE_SPACE = b"|".join(space.encode() for space in scalars.WHITESPACE if not space.isascii())
_GAP = re.compile(rb"\s*+(?:(?:%s)\s*+)*+" % _WIDE_SPACE)
_HEADER = re.compile(rb"[A-Za-z]*+\[SECTION:([^\]]*+)\]|=== SECTION:([^\n]*+)")
_CONFLICT_MARKER = re.compile(rb"\n(?:<{7}|>{7})[ \r\n]")
_CHUNK = 1 << 20


class IndexEntry:
    """One section. Its offsets are from its own start, so that later snapshots can share it."""

    __slots__ = ("body_end", "body_start", "health", "human", "path", "size")

    def __init__(self, path: str, human: bool, body_start: int, body_end: int, size: int) -> None:
        self.path = path
        self.human = human
        self.body_start = body_start
        self.body_end = body_end
        self.size = size
        self.health: SectionHealth | None = None


class SectionIndex(NamedTuple):
    """`starts` has each entry's offset, and then the offset at which parsing ended."""

    entries: list[IndexEntry]
    starts: list[int]
    damage: Damage | None = None


def scan(data: bytes) -> SectionIndex:
    """Index UTF-8 bytes. It finds the sections that `rbmem` would, and never raises."""
    at = first_section(data)
    faults = [_conflict_fault(data), _preamble_fault(data, at)]
    entries, starts = [], []
    while at < len(data):
        entry = read_entry(data, at)
        if entry is None:
            faults.append((at, _why_stopped(data, at)))
            break
        if lost := _lost_marker(data, at, entry):
            faults.append((at, lost))
        entries.append(entry)
        starts.append(at)
        at = skip_space(data, at + entry.size)
    fault = _encoding_fault(data) or next(filter(None, faults), None)
    damage = Damage(data.count(b"\n", 0, fault[0]) + 1, fault[1]) if fault else None
    return SectionIndex(entries, [*starts, at], damage)


def first_section(data: bytes) -> int:
    """Where the sections start. One `[SECTION:` anywhere hides every human-style section before it."""
    for marker in (_START, _HUMAN_START):
        if (at := data.find(marker)) >= 0:
            return at
    at = data.find(b"SECTION:")
    return len(data) if at < 0 else max(0, at - 1)


def skip_space(data: bytes, at: int) -> int:
    gap = _GAP.match(data, at)
    return gap.end() if gap else at


def read_entry(data: bytes, at: int) -> IndexEntry | None:
    """The section that starts at `at`. Its end marker counts even in the middle of a line."""
    header = _HEADER.match(data, at)
    if not header:
        return None
    human = header[1] is None
    body_end = data.find(_HUMAN_END if human else _END, header.end())
    if body_end < 0:
        return None
    end = _line_end(data, body_end) if human else body_end + len(_END)
    path = scalars.trim(header[2 if human else 1].decode(errors="replace"))
    return IndexEntry(path, human, header.end() - at, body_end - at, end - at)


def _line_end(data: bytes, at: int) -> int:
    end = data.find(b"\n", at)
    return len(data) if end < 0 else end - data.endswith(b"\r", at, end)


def _lost_marker(data: bytes, start: int, entry: IndexEntry) -> str | None:
    if "\n" in entry.path:
        return "this section's header has no closing ]"
    end = start + entry.body_end
    at = data.find(b"SECTION:", start + entry.body_start, end)
    while at >= 0:
        # Content is indented, so a header or a `type:` at the margin belongs to another section.
        line_end = data.find(b"\n", at, end) + 1 or end
        line_start = data.rfind(b"\n", start, at) + 1 or at
        if _HEADER.match(data, line_start, line_end) or data.startswith(b"type:", line_end):
            return f"section {entry.path[:80]!r} has lost its end marker and swallows the next section"
        at = data.find(b"SECTION:", line_end, end)
    return None


def _why_stopped(data: bytes, at: int) -> str:
    if _HEADER.match(data, at):
        return "this section has no end marker; the file may have been cut off"
    return "text outside any section; nothing after it can be read"


def _conflict_fault(data: bytes) -> tuple[int, str] | None:
    # Content is indented, so a marker at the margin is git's, even inside a section.
    marker = _CONFLICT_MARKER.search(b"\n" + data) if b"<<<<<<<" in data or b">>>>>>>" in data else None
    return (marker.start(), "git left conflict markers here") if marker else None


def _encoding_fault(data: bytes) -> tuple[int, str] | None:
    # In pieces: decoded whole, a large file with one emoji takes four times its size.
    at = len(data) if data.isascii() else 0
    while at < len(data):
        try:
            at += codecs.utf_8_decode(data[at : at + _CHUNK], "strict", at + _CHUNK >= len(data))[1]
        except UnicodeDecodeError as error:
            return at + error.start, NOT_TEXT
    return None


def _preamble_fault(data: bytes, end: int) -> tuple[int, str] | None:
    preamble = data[:end]
    if b"\n" not in data and b"\r" in data.strip():
        return 0, "lines end in CR alone; save the file with LF or CRLF"
    if stray := re.search(rb"(?m)^(?:(=== SECTION:)|\[END SECTION\]|=== END SECTION)", preamble):
        if stray[1]:
            return stray.start(), "this human-style section is hidden by a later [SECTION: header"
        return stray.start(), "this end marker closes a section that has lost its header"
    return _sectionless_fault(preamble) if end == len(data) else None


def _sectionless_fault(data: bytes) -> tuple[int, str] | None:
    text = data.decode("utf-8-sig", "replace")
    if not scalars.trim(text):
        return None
    lines = meta_lines(text)
    last = len(data.rstrip())
    if lines is None or Meta.parse(text).version is None:
        if text.lstrip().startswith(("rbmem#", "# RBMEM")):
            return last, "the file was cut off before its meta block"
        return 0, "not a memory file: it has no meta block and no sections"
    if any(line and line[0] != "#" and ":" not in line for line in lines):
        return last, "the meta block is followed by text that is not a section"
    whole_line = r"|#.*|compact_mode: (full|compact|minified|tiny)|default_expiry_days: null|\w+: \".*\""
    if not re.fullmatch(whole_line, lines[-1]):
        return last, "the file was cut off in its meta block"
    return None
