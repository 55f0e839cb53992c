"""The names of failing tests, and which failure belongs to which."""

import re
from collections import defaultdict, deque
from itertools import islice

from rbforge_core.debugger.kit.failures import INCIDENTAL, OF_A_TEST, Failure, Raised
from rbforge_core.debugger.kit.frames import Frame, is_test_file
from rbforge_core.debugger.kit.lines import WELL_NAMED, could_be_exception

_VERDICT = re.compile(
    r"""(?:\[[^\]]*+\]\ ){0,2}+ (?:SUB)?+(?P<word>FAILED|ERROR)
        (?>(?:\[.{0,200}?\]\ ?(?=[(\ ]))?(?:\(.{0,200}?\))?\ +)
        (?P<test> (?:[A-Za-z]:)?+(?:[^\s:]++\ (?!-)){0,4}+[^\s:]++(?<=\.py)::[^\s\[]++(?<!:)
                | [^\s:]++(?<=\.py)(?=\ -\ |$)
                | [^\s:.]*+\.[^\s:]++::[^\s\[]++ | test\w*+(?:::\w++)*+(?=\ -\ |:?$) )
        (?P<parameters> \[.*?\](?=\ -\ |$) | \[.*\] )?+ (?:\ -\ (?P<stated>.*))?""",
    re.VERBOSE,
)
_UNIT_TEST = re.compile(r"(?<![\w.])([\w.]++) \(([\w.<>]++)\)")
_PHASE = re.compile(r"ERROR (?:at \w+ of|collecting) ")
_SUBTEST = re.compile(r"(?<=[\w\]]) [\[(].*")
_PROGRESS = re.compile(r" (?:FAILED|ERROR|\.\.\. (?:FAIL|ERROR))(?: ++\[[ \d%/]++\])?+(?=\n|$)")
_PROGRESS_NAME = re.compile(r"\s*+([^\s:]++(?<=\.py)::[^\s\[]++(?:\[.*\])?)")
WORKER_CRASH = re.compile(r"(?:[Ww]orker|Slave) '?gw\d++'? crashed")
_CRASHED_TEST = re.compile(
    rf"""\n(?P<worker>{WORKER_CRASH.pattern}) while running ['"](?P<test>[^\n]{{1,1000}})['"](?=\n|$)"""
)
_NODE_DOWN = re.compile(r"\[(gw\d++)\] node down: ([^\n]*+)")
_CLASS = re.compile(r"[^\W\d][\w.<>]{0,200}+(?<!\.)")


def unit_test_name(line: str) -> str:
    """Python 3.11 began to repeat the method's name in the brackets."""
    found = _UNIT_TEST.search(line[:1000])
    if not found:
        return ""
    method, home = found.groups()
    if home.startswith("unittest.loader."):
        return method
    return home if home.endswith(f".{method}") else f"{home}.{method}"


def stated_exception(text: str) -> Raised | None:
    """The exception in a line of pytest's, which leaves out the name of a plain assertion's."""
    if text.startswith("assert "):
        return Raised("AssertionError", text, [])
    if text.startswith(("fixture '", "recursive dependency involving fixture")):
        return Raised("FixtureLookupError", text, [])
    name, _, message = text.partition(":")
    if _CLASS.fullmatch(name) and (WELL_NAMED.fullmatch(name) or could_be_exception(name, True)):
        return Raised(name, message, [])
    return None


class FailingTests:
    """pytest heads a failure with a short title, and gives the test's whole name only in its summary."""

    def __init__(self) -> None:
        self.tests: dict[str, Failure | None] = {}
        #: Failures that await their test, by whether they are errors and by title.
        self._unmatched: dict[tuple[bool, str], deque[Failure]] = defaultdict(deque)
        self._stated: dict[str, str] = {}

    def name(self, test: str, failure: Failure | None = None) -> None:
        if failure:
            failure.test = test
        if test and not self.tests.get(test):
            self.tests[test] = failure

    def title(self, title: str, failure: Failure) -> None:
        """`title` is empty in the line form."""
        phase = _PHASE.match(title)
        short = title[phase.end() if phase else 0 :].removeprefix("[doctest] ")
        if not short.endswith(".py") and not (short.endswith("]") and "[" in short.partition(" ")[0]):
            short = _SUBTEST.sub("", short)
        self._unmatched[bool(phase), short.replace("\\", "/")].append(failure)

    def verdict(self, line: str, in_summary: bool) -> str:
        """Take in a line that starts with FAILED or ERROR, and give the test that it names."""
        found = _VERDICT.match(line)
        if not found:
            return ""
        is_error, parameters, stated = found["word"] == "ERROR", found["parameters"] or "", found["stated"]
        file, _, inside = found["test"].partition("::")
        if is_error and not (in_summary or inside or is_test_file(file)):
            return ""
        test = found["test"] + parameters
        self._stated[test] = stated or self._stated.get(test, "")
        title = inside.replace("::", ".") + parameters if inside else file
        if titled := self._unmatched.get((is_error, title.replace("\\", "/"))):
            failure: Failure | None = titled.popleft()
        else:
            failure = None if is_error else self._next_untitled(stated or "")
        if failure and not is_error and not line.startswith("SUB"):
            # A test's own failure says more than an error in its teardown.
            self.tests[test] = failure
        self.name(test, failure)
        return test

    def close(self, text: str) -> list[Failure]:
        """Name what is left, and give the failures of which the summary alone tells."""
        if not self.tests:
            self._read_progress(text)
        for (_, title), failures in self._unmatched.items():
            for failure in failures if title else ():
                self.name(_guessed_name(title, failure), failure)
        told = self._read_crashes(text)
        for test, known in self.tests.items():
            if not known and (raised := stated_exception(self._stated.get(test, ""))):
                told.append(Failure(raised, OF_A_TEST))
                self.name(test, told[-1])
        return told

    def _read_crashes(self, text: str) -> list[Failure]:
        """An xdist worker that dies leaves no exception, only a line that names the test that it was in."""
        # The summary cuts its lines short, and with --tb=no it is all there is.
        workers = {test: WORKER_CRASH.match(stated) for test, stated in self._stated.items()}
        for found in islice(_CRASHED_TEST.finditer(text), 1000):
            workers[found["test"]] = WORKER_CRASH.match(found["worker"])
        crashes = []
        for test, worker in workers.items():
            if worker and not self.tests.get(test):
                file, _, inside = test.partition("::")
                place = Frame(file, 0, inside.partition("[")[0].rpartition("::")[2])
                crashes.append(Failure(Raised("", f"{worker[0]} while running {test}", [place]), OF_A_TEST))
                self.name(test, crashes[-1])
        if not crashes and (down := _NODE_DOWN.search(text)):
            crashes.append(Failure(Raised("", f"worker '{down[1]}' crashed: {down[2]}", []), INCIDENTAL))
        return crashes

    def _next_untitled(self, stated: str) -> Failure | None:
        """Failures come in the summary's order, but some tests print none, so the words must agree."""
        waiting, start = self._unmatched[False, ""], stated.removesuffix("...").strip()
        for skipped, failure in enumerate(islice(waiting, 5)):
            last = failure.chain[-1]
            if last.members or any(each.startswith(start[:200]) for each in _spellings(last)):
                return [waiting.popleft() for _ in range(skipped + 1)][-1]
        return None

    def _read_progress(self, text: str) -> None:
        """For a run that was cut off before its summary."""
        for found in islice(_PROGRESS.finditer(text), 20_000):
            line = text[max(0, found.start() - 300) : found.start()].rpartition("\n")[2]
            if "..." in found[0]:
                self.name(unit_test_name(line))
            elif test := _PROGRESS_NAME.match(line):
                self.verdict(f"{found[0].split()[0]} {test[1]}", True)


def _spellings(raised: Raised) -> tuple[str, ...]:
    """How the summary may state it. For a syntax error, that is by its place."""
    places = (f'File "{frame.file}", line {frame.line}' for frame in raised.frames[-1:])
    return f"{raised.name}: {raised.message}", raised.message, *places


def _guessed_name(title: str, failure: Failure) -> str:
    file = next((frame.file for frame in failure.chain[-1].frames if is_test_file(frame.file)), "")
    if not file or title.endswith(".py"):
        return title
    name, bracket, parameters = title.partition("[")
    return f"{file}::{name.replace('.', '::')}{bracket}{parameters}"
