"""Building failures from the lines of a traceback: Python's, with its chains and groups, or Java's."""

import re

from rbforge_core.debugger.kit.failures import INCIDENTAL, MENTIONED, UNCAUGHT, Failure, Raised
from rbforge_core.debugger.kit.frames import Frame, java_frames, python_frames
from rbforge_core.debugger.kit.lines import ANY_EXCEPTION, LOCATION, WELL_NAMED, could_be_exception
from rbforge_core.debugger.kit.scanning import Scan

NEAR = 3000
COST_OF_A_FAILURE = 6
_MOST_NESTING = 30


class Tracebacks:
    """Each `on_` method takes the text and the match of the group of `FAILURE_LINE` that it is named for."""

    def __init__(self, text: str) -> None:
        self.failures: list[Failure] = []
        self.text = text
        self.scan = Scan(text)
        #: The kind of the last failure line, and where it ended.
        self.previous, self.end = "", 0
        self.forget()

    def forget(self) -> None:
        self.stack: list[Frame] = []
        self.last: Failure | None = None
        #: Whether frames await their exception, and whether a link joins that to the last one.
        self.is_open = self.is_linked = False
        self._is_headed = self._is_ignored = self._is_in_handler = False
        self._untraced: Raised | None = None
        #: Each open group, with the column of its members' margin.
        self._groups: list[tuple[int, Failure]] = []

    def keep(self, failure: Failure) -> None:
        self.scan.left -= COST_OF_A_FAILURE
        self.failures.append(failure)

    def add(self, raised: Raised, rank: int = UNCAUGHT) -> None:
        """As the next link of a chain, the next member of a group, or a new failure."""
        if self.is_linked and self.last:
            raised.is_in_handler = self._is_in_handler
            self.last.chain.append(raised)
        else:
            self.last = Failure(raised, INCIDENTAL if self._is_ignored else rank)
            if self._groups:
                self._groups[-1][1].chain[-1].members.append(self.last)
            else:
                self.keep(self.last)
        self.stack, self._untraced = [], None
        self.is_open = self.is_linked = self._is_headed = self._is_ignored = False

    def finish_traceback(self, end: int, upcoming: str) -> None:
        """Look for an exception of any name between the last frame and the next failure line."""
        if not self.is_open or (upcoming in ("frames", "drawn_frame") and self._is_headed):
            return
        if self._is_headed:
            for found in ANY_EXCEPTION.finditer(self.text, self.end, min(end, self.end + NEAR)):
                self.scan.left -= 1
                if could_be_exception(found[1], found.start() == self.end):
                    self.add(Raised(found[1], found[2] or "", self.stack))
                    return
        is_near = end - self.end < (NEAR if self._is_headed else 300)
        # Another stream's lines may have come between.
        if is_near and upcoming in ("exception", "frames", "verdict", "location"):
            return
        if self._is_headed:
            self.add(Raised("", "the traceback is cut off before its exception", self.stack), INCIDENTAL)
        self.stack, self.is_open = [], False

    def on_ignored(self, line: str, match: re.Match[str]) -> None:
        self.stack = []

    def on_header(self, _: str, match: re.Match[str]) -> None:
        line = match[0][-300:]
        if "Traceback" in line or not line.endswith("╮"):
            self._leave_groups(match["margin"].find("|"))
            self.stack, self.is_open = [], False
            self._is_headed, self._is_ignored = "Traceback" in line, self.previous == "ignored"

    def on_frames(self, run: str, match: re.Match[str]) -> None:
        frames = python_frames(match[0])
        self.scan.left -= len(frames) // 2
        self.stack += frames
        self.is_open = True

    def on_drawn_frame(self, line: str, match: re.Match[str]) -> None:
        if self._is_headed and (found := LOCATION.match(line)):
            self.stack.append(Frame(found[1], int(found[2]), found[3].rpartition(" ")[2]))
            self.is_open = True

    def on_exception(self, line: str, match: re.Match[str]) -> None:
        is_cause = line.startswith("Caused by: ")
        if is_cause or line.startswith('Exception in thread "'):
            line = line.partition(": " if is_cause else '" ')[2]
        name, _, message = line.partition(":")
        raised = Raised(name, message, self.stack if self.is_open else [])
        self._untraced = None
        if is_cause and self.last:
            self.last.chain.insert(0, raised)
            del self.last.chain[_MOST_NESTING:-1]
            self._untraced = raised
        elif self.is_open or self.is_linked or (self._groups and self.previous == "member"):
            self.add(raised)
        elif not (self._is_in_message(match) or name.endswith("Warning") or raised.kind[0].islower()):
            # What follows may show it to be the start of a chain, or of a Java trace.
            self._untraced = raised
            self.keep(Failure(raised, MENTIONED))

    def on_java_stack(self, run: str, match: re.Match[str]) -> None:
        if (raised := self._untraced) and not raised.frames:
            raised.frames = java_frames(match[0])
            self.scan.left -= len(raised.frames) // 2
            self._promote_untraced()

    def on_link(self, line: str, match: re.Match[str]) -> None:
        if self.previous == "exception":
            self._promote_untraced()
        if self.last is None or self.text.find("\n\n", self.end, match.start() - 1) >= 0:
            self._read_unraised_cause(match.start())
        self._leave_groups(match["margin"].find("|"))
        self.stack, self.is_linked = [], self.last is not None
        self._is_in_handler = line.startswith("During")

    def on_member(self, line: str, match: re.Match[str]) -> None:
        """A rule opens a group (`+-+-- 1 --`), starts its next member (`+-- 2 --`) or closes it."""
        column, is_numbered = len(match["margin"]), " " in line
        if not line.startswith("+-+"):
            self._leave_groups(column if is_numbered else column - 1)
        elif self.last and len(self._groups) < _MOST_NESTING:
            self._groups.append((column + 2, self.last))
        self.stack, self.is_linked = [], False
        # A member that was never raised has no frames, and its name may be of any kind.
        found = ANY_EXCEPTION.match(self.text, match.end()) if is_numbered and self._groups else None
        if found and not WELL_NAMED.fullmatch(found[1]) and could_be_exception(found[1], True):
            self.add(Raised(found[1], found[2] or "", []))

    def _read_unraised_cause(self, end: int) -> None:
        """A cause that was never raised has no frames: it is the line before the link, of any name."""
        start = self.text.rfind("\n", max(self.end, end - NEAR), end - 1)
        found = ANY_EXCEPTION.match(self.text, start) if start >= 0 else None
        if found and (self.last is None or "." in found[1]) and could_be_exception(found[1], True):
            self.add(Raised(found[1], found[2] or "", []))

    def _leave_groups(self, column: int) -> None:
        while self._groups and self._groups[-1][0] > column:
            self.last = self._groups.pop()[1]

    def _is_in_message(self, match: re.Match[str]) -> bool:
        follows_closely = self.last and self.text.find("\n\n", self.end, match.start() + 1) < 0
        is_java = self.text[match.end() : match.end() + 20].lstrip().startswith("at ")
        return bool(follows_closely) and not is_java

    def _promote_untraced(self) -> None:
        raised, self._untraced = self._untraced, None
        newest = self.failures[-1] if self.failures else None
        if raised and newest and newest.rank == MENTIONED and newest.chain[0] is raised:
            self.failures.pop()
            self.add(raised)
