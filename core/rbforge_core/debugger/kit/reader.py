"""Reading a whole log in one pass: its tracebacks, and the reports of pytest and unittest around them."""

import re

from rbforge_core.debugger.kit.failures import (
    INCIDENTAL,
    MENTIONED,
    OF_A_TEST,
    Failure,
    Raised,
    demote_caught,
    drop_handled_misses,
)
from rbforge_core.debugger.kit.frames import Frame, python_frames
from rbforge_core.debugger.kit.lines import (
    ANY_EXCEPTION,
    FAILURE_LINE,
    LOCATION,
    WELL_NAMED,
    could_be_exception,
)
from rbforge_core.debugger.kit.named_tests import FailingTests, stated_exception, unit_test_name
from rbforge_core.debugger.kit.tracebacks import COST_OF_A_FAILURE, NEAR, Tracebacks

_DEFINITION = re.compile(r"\n {0,8}[ >] {3}(?:async )?def (\w{1,200})")
_MARKED_LINE = re.compile(r"\n *+> {3,}+([^\n]{1,200})")
_NEXT_LINE = re.compile(r"\n {4,}+([^\n]{1,200})")
_FIXTURE_REQUEST = re.compile(r"\nfile ([^\n]{1,500}?), line (\d{1,9}+)")
_DEFINED_NAME = re.compile(r"\bdef (\w{1,200})")
_E_MARK = re.compile(r"\n[ \t|]*+E(?:   | |$)", re.MULTILINE)
_PASSED = re.compile(
    r"\n(?:=++ )?+\d++ passed(?:, \d++ (?!failed|error)[a-z ]{1,20}?)* in \d[^\n]*+"
    r"|\nRan \d++ tests? in [^\n]*+\n\nOK\b"
)
_REPORTS = ("FAILURES", "ERRORS")
_NOT_FAILURES = ("PASSES", "XFAILURES", "XPASSES")


class Reader(Tracebacks):
    """Gives `failures`, and `tests`: each failing test's name with its failure, if that is known."""

    _awaits_failure: bool
    _is_captured: bool
    #: An exception whose last frame is still to come, that frame's function and code, and whether it is a
    #: syntax error, whose own place is deeper still.
    _explained: tuple[Raised, tuple[str, str], bool] | None

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._failing = FailingTests()
        #: The words of pytest's last banner.
        self._part = ""
        self._begin_section()
        readers = {kind: getattr(self, f"on_{kind}") for kind in FAILURE_LINE.groupindex if kind != "margin"}
        for match in self.scan.matches(FAILURE_LINE):
            if match is None:
                self._begin_section()
            elif not self._is_listing(kind := match.lastgroup or "", match["margin"]):
                self.finish_traceback(match.start(), kind)
                readers[kind](match[kind], match)
                self.previous, self.end = kind, match.end()
        self.finish_traceback(len(text), "")
        self.failures += self._failing.close(text)
        self.tests = self._failing.tests
        for failure in self.failures:
            drop_handled_misses(failure)
        demote_caught(self.failures)
        #: The text in which a line may still report an error.
        self.may_report_errors = text
        self._accept_a_pass()

    def keep(self, failure: Failure) -> None:
        """The first failure under a test's heading is that test's; others there are incidental."""
        if self._part in _NOT_FAILURES:
            return
        super().keep(failure)
        if failure.rank == MENTIONED:
            return
        if self._awaits_failure or (self._is_line_form() and not self._is_captured):
            failure.rank, self._awaits_failure = OF_A_TEST, False
            if self._test:
                self._failing.name(self._test, failure)
            else:
                self._failing.title(self._title, failure)
        elif self._is_captured or self._title:
            failure.rank = INCIDENTAL

    def on_banner(self, line: str, match: re.Match[str]) -> None:
        words = line.strip("= ")
        # A program may print banners of its own.
        if not self._is_captured or len(line) >= 40 or line[0].isdigit():
            self._part = words
            self._begin_section(margin=len(match["margin"]) if words in _REPORTS else None)

    def on_title(self, line: str, match: re.Match[str]) -> None:
        title = line.partition(" ")[2].rpartition(" ")[0]
        if self._part in _REPORTS or (not self._part and "test" in title.lower()):
            self._begin_section(title, margin=len(match["margin"]))

    def on_captured(self, line: str, match: re.Match[str]) -> None:
        self.forget()
        self._is_captured, self._awaits_failure = True, False

    def on_unit_test(self, line: str, match: re.Match[str]) -> None:
        test = unit_test_name(line)
        if test and (self.text.endswith("=====", 0, match.start()) or "test" in test.lower()):
            self._failing.name(test)
            self._begin_section(test=test)

    def on_verdict(self, line: str, match: re.Match[str]) -> None:
        in_summary = self._part.startswith("short test summary")
        if not self._is_captured and (test := self._failing.verdict(line[:1000], in_summary)):
            self.scan.left -= COST_OF_A_FAILURE
            # In pytest's own output the failure is elsewhere; in a digest it follows.
            self._begin_section(test="" if self._part or self._failing.tests[test] else test)

    def on_location(self, line: str, match: re.Match[str]) -> None:
        """`path:line:` comes before a frame of the short form, and after one of the long form."""
        found = LOCATION.match(line[:1000])
        if not found or self.is_open:
            return
        frame, rest = Frame(found[1], int(found[2])), found[3]
        if rest.startswith("in "):
            code = _NEXT_LINE.match(self.text, match.end())
            self.stack.append(frame._replace(function=rest[3:200], code=code[1] if code else ""))
        elif not rest:
            self.stack.append(Frame(*frame[:2], *self._listed(match.start())))
        elif self._explained and (self.previous == "explanation" or self._ends_line_form(rest)):
            raised, listed, is_syntax = self._explained
            raised.frames.insert(len(raised.frames) - is_syntax, Frame(*frame[:2], *listed))
            raised.name = raised.name or (rest[:200] if rest.isidentifier() else "")
            self._explained, self._is_captured = None, False
        elif not self._is_captured:
            self._read_one_line_failure(frame, rest)

    def on_explanation(self, run: str, match: re.Match[str]) -> None:
        """The lines that start with E."""
        if self._title and self.previous == "explanation":
            return
        said = _E_MARK.sub("\n", match[0][: 10 * NEAR])
        first = said.lstrip().partition("\n")[0]
        raised, is_syntax = stated_exception(first), first.startswith('File "')
        if is_syntax or (raised and raised.name.endswith("RemoteTraceback")):
            raised = _quoted_exception(said)
            self.scan.left -= said.count("\n")
        if not raised and (self.stack or self._awaits_failure):
            raised = Raised("", first, [])
        if raised and (self.stack or self._margin is not None or _is_plainly_fatal(raised)):
            raised.frames = self.stack + raised.frames
            if raised.name == "FixtureLookupError" and not raised.frames:
                raised.frames = self._fixture_requests(match.start())
            self._explained = raised, self._listed(match.start()), is_syntax
            self.add(raised)

    def _accept_a_pass(self) -> None:
        """If the log ends with tests that passed, the errors that those logged on the way were meant."""
        verdict = _PASSED.search(self.text, max(0, len(self.text) - NEAR))
        if verdict and self.end <= verdict.end() and not self.tests and "!!!!!" not in self.text[-NEAR:]:
            self.failures = [failure for failure in self.failures if failure.reached_the_top()]
            start = max(0, self.text.rfind("= test session starts ="))
            self.may_report_errors = self.text[:start] + self.text[verdict.end() :]

    def _begin_section(self, title: str = "", test: str = "", margin: int | None = None) -> None:
        self.forget()
        self._title, self._test, self._margin = title, test, margin
        self._awaits_failure, self._is_captured = bool(title or test), False
        self._explained = None

    def _is_listing(self, kind: str, margin: str) -> bool:
        """Whether pytest is quoting source, in which a docstring may show a traceback."""
        if self._margin is None or self._is_captured or kind == "member":
            return False
        return len(margin) >= self._margin + 4 and "|" not in margin

    def _is_line_form(self) -> bool:
        return self._part == "FAILURES" and not self._title

    def _ends_line_form(self, rest: str) -> bool:
        """There the failure is said again with its place, after any captured output."""
        raised = stated_exception(rest)
        return bool(
            self._is_line_form() and raised and self._explained and raised.name == self._explained[0].name
        )

    def _read_one_line_failure(self, frame: Frame, rest: str) -> None:
        if self.previous == "member" or (self.last and rest == "UnexpectedException"):
            return
        raised = stated_exception(rest) or Raised("", rest, [])
        if self._is_line_form() or (self._awaits_failure and raised.name) or _is_plainly_fatal(raised):
            raised.frames = [frame]
            self.add(raised)

    def _fixture_requests(self, end: int) -> list[Frame]:
        """pytest lists the test, and then each fixture on the way to the one that it cannot find."""
        frames = []
        for found in _FIXTURE_REQUEST.finditer(self.text, max(self.end, end - 10 * NEAR), end):
            function = _DEFINED_NAME.search(self.text, found.end(), min(end, found.end() + NEAR))
            frames.append(Frame(found[1], int(found[2]), function[1] if function else ""))
        return frames

    def _listed(self, end: int) -> tuple[str, str]:
        """The function and the marked line of the source that pytest has just listed."""
        start = max(self.end, end - 10 * NEAR)
        function, code = _DEFINITION.search(self.text, start, end), _MARKED_LINE.search(self.text, start, end)
        return function[1] if function else "", code[1] if code else ""


def _is_plainly_fatal(raised: Raised) -> bool:
    return bool(WELL_NAMED.fullmatch(raised.name)) and not raised.name.endswith("Warning")


def _quoted_exception(said: str) -> Raised | None:
    """The first traceback in an explanation: a syntax error's place, or what another process raised."""
    for found in ANY_EXCEPTION.finditer(said, max(said.find('File "'), 0)):
        if could_be_exception(found[1], False):
            return Raised(found[1], found[2] or "", python_frames(said[: found.start()]))
    return None
