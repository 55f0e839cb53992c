"""A filter, run over a trace a slice at a time."""

import json
from array import array
from bisect import bisect_left
from collections.abc import Callable

from rbforge_core.traces import marks, wording
from rbforge_core.traces.steps import TraceStep
from rbforge_core.traces.trace import Trace

_SLICE_ROWS = 4000
_SLICE_STEPS = 20


class StepFilter:
    """Every term must hold: a word of `marks.WORDS`, `tool:NAME`, or any text. `-` before one negates it."""

    def __init__(self, trace: Trace, text: str) -> None:
        self.text = text
        self.rows = array("Q")
        self._trace = trace
        self.reached = 0
        """How many rows have been looked at."""
        terms = [
            (word[1:], False) if word[0] == "-" and word[1:] else (word, True)
            for word in text.casefold().split()
        ]
        self._terms = [term for term in terms if term[0] not in marks.WORDS]
        tests = [(marks.WORDS[word], wanted) for word, wanted in terms if word in marks.WORDS]
        self._allowed = [all(holds(mark) == wanted for holds, wanted in tests) for mark in range(256)]

    @property
    def finished(self) -> bool:
        return self.reached >= len(self._trace) and self._trace.progress == 1

    def rewind(self, row: int) -> None:
        """Rows from this one on have changed."""
        del self.rows[bisect_left(self.rows, row) :]
        self.reached = min(self.reached, row)

    def work(self) -> bool:
        """False if there was nothing to do."""
        start, parsed = self.reached, 0
        for row in range(start, min(start + _SLICE_ROWS, self._trace.marked)):
            self.reached = row + 1
            if not self._allowed[self._trace.marks[row]]:
                continue
            if not self._terms or self._matches(self._trace.step(row)):
                self.rows.append(row)
            if (parsed := parsed + bool(self._terms)) >= _SLICE_STEPS:
                break
        return self.reached > start

    def _matches(self, step: TraceStep) -> bool:
        holds = _tester(step)
        return all(holds(word) == wanted for word, wanted in self._terms)


def _tester(step: TraceStep) -> Callable[[str], bool]:
    tools = [name for call in step.calls for name in (call.name, call.tool)] + [step.payload.get("name")]
    values = [value for call in step.calls for value in (call.arguments, call.output)] + [step.payload]
    verdict = step.verdict
    said = (verdict.action, wording.verdict(step)[0], verdict.reason, verdict.content, step.conversation)
    words = [*said, verdict.nudge and verdict.nudge.content, verdict.reply_text, *tools]
    words += verdict.syntaxes + verdict.repairs + verdict.ignored
    as_json = json.dumps([*filter(None, values)], ensure_ascii=False)
    text = "\n".join([*map(str, filter(None, words)), as_json]).casefold()

    def holds(word: str) -> bool:
        if word.startswith("tool:"):
            return any(str(name).casefold().startswith(word[5:]) for name in tools if name)
        return word in text

    return holds
