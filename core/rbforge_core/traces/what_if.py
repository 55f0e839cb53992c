"""A whole trace's replies under other guardrail settings, replayed a slice at a time."""

import json
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from rbforge_core.agent.payloads import (
    VerdictPayload,
    read_as,
)
from rbforge_core.base.data import parse_json
from rbforge_core.base.errors import InputError
from rbforge_core.guardrails import Guardrails, Replayed, replay
from rbforge_core.traces.trace import Trace

SETTINGS = {
    "required_steps": "tool names, parted by commas",
    "terminal_tool": "tool names, parted by commas",
    "rescue_enabled": "true or false",
    "max_retries": "a whole number",
    "max_tool_errors": "a whole number",
    "max_premature_attempts": "a whole number",
    "max_prereq_violations": "a whole number",
    "tool_prerequisites": 'JSON such as {"write_file": ["read_file"]}',
}
"""What can be changed, and how each is typed."""

_SLICE = 15
_OPEN_REPLAYS = 200
_DISTINCT_TEXTS = 2000
_LONGEST_TEXT = 1000
_TRUTHS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}


@dataclass(frozen=True)
class WhatIfVerdict:
    """A step's verdict under the other settings. `told` is its nudge or reason."""

    action: str
    told: str
    differs: bool
    hypothetical: bool

    @property
    def first(self) -> bool:
        """Whether it is where its conversation would have gone another way."""
        return self.differs and not self.hypothetical


def parse_setting(name: str, text: str) -> Any:
    """The value that a person typed for one of `SETTINGS`."""
    if name not in SETTINGS:
        raise InputError(f"there is no setting {name!r:.80}; there are {', '.join(SETTINGS)}")
    text, value = text.strip(), None
    if name == "tool_prerequisites":
        value = parse_json(text or "{}", name)
    elif name == "rescue_enabled":
        value = _TRUTHS.get(text.lower())
    elif name.startswith("max_"):
        value = int(text) if text.isdecimal() and len(text) < 10 else None
    elif text.startswith("["):
        value = parse_json(text, name)
    else:
        value = [part.strip() for part in text.split(",") if part.strip()]
    if value is None:
        raise InputError(f"{name} takes {SETTINGS[name]}, not {text!r:.80}")
    Guardrails.from_settings({"tool_names": (), "terminal_tool": "done"}, **{name: value})
    return value


def spell_setting(value: object) -> str:
    """A value as `parse_setting` reads it."""
    return ", ".join(map(str, value)) if isinstance(value, list) else json.dumps(value, ensure_ascii=False)


class WhatIf:
    """Each conversation is replayed separately. It keeps up with a trace that grows, and never alters it."""

    def __init__(self, trace: Trace, changes: Mapping[str, Any]) -> None:
        self.changes = changes
        self.firsts = array("Q")
        """The row of each conversation's first differing verdict."""
        self.replayed = 0
        self.problem = ""
        """Why some conversation could not be replayed."""
        self._trace = trace
        # Most rows share an outcome with others, so a row holds only a reference.
        self._rows: list[WhatIfVerdict | None] = []
        self._distinct: dict[WhatIfVerdict, WhatIfVerdict] = {}
        self._replays: dict[str, Iterator[Replayed]] = {}
        self._pulled: dict[str, int] = {}
        self._failed: set[str] = set()

    @property
    def finished(self) -> bool:
        return len(self._rows) >= self._complete_rows() and self._trace.progress == 1

    def at(self, row: int) -> WhatIfVerdict | None:
        return self._rows[row] if row < len(self._rows) else None

    def work(self) -> bool:
        """False if there was nothing to do."""
        start = len(self._rows)
        for row in range(start, min(start + _SLICE, self._complete_rows())):
            conversation = self._trace.conversation_of(row)
            found = None if conversation is None else self._next(conversation)
            self._rows.append(found)
            self.replayed += bool(found)
            if found and found.first:
                self.firsts.append(row)
        return len(self._rows) > start

    def _complete_rows(self) -> int:
        """An unfinished last line may yet become a step."""
        rows = len(self._trace)
        return rows - 1 if rows and self._trace.conversation_of(rows - 1) is None else rows

    def _next(self, conversation: str) -> WhatIfVerdict | None:
        if conversation in self._failed:
            return None
        pulled = self._pulled.get(conversation, 0)
        results = self._replays.pop(conversation, None) or islice(
            replay(self._trace.entries(conversation), **self.changes), pulled, None
        )
        try:
            result = next(results)
        except (InputError, StopIteration) as error:
            self.problem = self.problem or str(error) or "the trace changed while it was replayed"
            self._failed.add(conversation)
            return None
        self._replays[conversation], self._pulled[conversation] = results, pulled + 1
        if len(self._replays) > _OPEN_REPLAYS:
            del self._replays[next(iter(self._replays))]
        return self._outcome(result)

    def _outcome(self, result: Replayed) -> WhatIfVerdict:
        verdict = read_as(VerdictPayload, dict(result.verdict))
        told = verdict.nudge.content if verdict.nudge else verdict.reason
        kept = told[:_LONGEST_TEXT] if len(self._distinct) < _DISTINCT_TEXTS else ""
        found = WhatIfVerdict(verdict.action[:40], kept, result.differs, result.hypothetical)
        return self._distinct.setdefault(found, found)
