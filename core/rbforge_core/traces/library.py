"""A workspace's traces: finding them, opening one, and what its steps are tied to."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from rbforge_core.agent.config import read_config
from rbforge_core.agent.goals import Goals
from rbforge_core.agent.payloads import (
    count_of,
    text_of,
)
from rbforge_core.base.addresses import Address, Link
from rbforge_core.base.clock import timestamp
from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError, NotFoundError
from rbforge_core.base.files import read_lines
from rbforge_core.base.limits import KB
from rbforge_core.conversations.records import Conversation
from rbforge_core.conversations.watching import Conversations
from rbforge_core.ledger.folders import LedgerFolder
from rbforge_core.tools.runs import links, run_log
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.versions.registry import Registry
from rbforge_core.traces.conversation_trace import ConversationTrace, conversation_overview
from rbforge_core.traces.file_trace import SOURCES, FileTrace
from rbforge_core.traces.goal_trace import GoalTrace, overview_of
from rbforge_core.traces.records import read_record
from rbforge_core.traces.steps import TraceStep
from rbforge_core.traces.trace import Trace, TraceOverview

FOLDERS = (".", "traces", "data/traces", "logs", ".rx")
"""Where files are sought, besides the folder of the configured debug log."""

_SUFFIXES = (".jsonl", ".ndjson", ".log")
# A larger file is listed by its first lines alone.
_READ_WHOLE = 256 * KB
_PREVIEW_LINES = 20


class Traces:
    def __init__(self, registry: Registry, goals: Goals) -> None:
        self._registry, self._goals = registry, goals
        self._folder = Path(os.path.realpath(registry.folder))
        self._seen: dict[Path, tuple[object, TraceOverview | None]] = {}

    def recent(self, limit: int | None = None) -> list[TraceOverview]:
        """Up to `limit` goals, and as many conversations and files, the last written first."""
        goals = self._goals.recent(limit) if self._registry.memory.stamp() else []
        files = sorted(self._files(), key=lambda file: -file[1].st_mtime)[:limit]
        self._seen = {path: self._overview(path, status) for path, status in files}
        found = [*map(overview_of, goals), *(seen for _, seen in self._seen.values() if seen)]
        conversations = self._conversations.recent(limit) if self._has_ledger() else []
        # A goal is a conversation too, and is listed once.
        found += [conversation_overview(one) for one in conversations if not one.goal_id]
        return sorted(found, key=lambda trace: trace.updated_at, reverse=True)

    def file_names(self) -> list[str]:
        """The files that may be traces, without reading any."""
        return sorted(self._name(path) for path, _ in self._files() if path.suffix.lower() != ".log")

    def open(self, target: str) -> Trace:
        """The goal or conversation with this id, else the file at this path, which need not exist yet."""
        if self._is_goal(target):
            return GoalTrace(self._goals, target)
        if self.conversation(target):
            return ConversationTrace(self._conversations, target)
        path = self._located(target)
        return FileTrace(path, self._name(path))

    def conversation(self, target: str) -> Conversation | None:
        """The conversation of the trace with exactly this id, which says whether it needs a person."""
        if target.isprintable() and self._has_ledger() and self._registry.ledger.conversations.get(target):
            return self._conversations.get(target)
        return None

    def runs(self, step: TraceStep) -> list[Run]:
        """The runs of forged tools that the step made, with their effects, while the ledger keeps them."""
        # Run numbers in another workspace's log mean nothing here.
        ours = (
            step.kind == "goal"
            and any(call.run_id for call in step.calls)
            and self._is_goal(step.conversation)
        )
        ids = [step.call.run_id] if step.call else [call.run_id for call in step.calls if ours]
        runs = []
        for run_id in filter(None, ids):
            with suppress(NotFoundError):
                run = run_log.load(self._registry.ledger, run_id)
                if step.call or run.origin.goal_id == step.conversation:
                    runs.append(run)
        return runs

    def links(self, step: TraceStep) -> list[Link]:
        """Links to the runs, tools and strand event whose ids the step or the ledger recorded."""
        found = []
        if step.call:
            found = links.of(self._registry, Address("conversation", step.conversation, step.number))
            found.insert(
                0, Link("this call in Strand", Address("conversation", step.conversation, step.number))
            )
        if step.kind == "goal" and step.turn and self._is_goal(step.conversation):
            in_ledger = Address("trace", step.conversation, step.turn)
            found = [Link("this step in the ledger", in_ledger), *links.of(self._registry, in_ledger)]
        linked = {link.address.target for link in found if link.address}
        for tool, _ in self.trials(step):
            if tool.target not in linked:
                label = f"{tool.target} v{tool.number}" if tool.number else f"the tool named {tool.target}"
                found.append(Link(label, tool._replace(kind="tool")))
                linked.add(tool.target)
        if step.kind in ("goal", "guardrails"):
            strand, event = step.stance.strand, step.stance.event
            found.append(
                Link("the strand event of this turn", Address("strand", strand, event) if strand else None)
            )
        if step.kind == "goal" and step.turn and self.conversation(step.conversation):
            for call in self._registry.ledger.conversations.calls_of_step(step.conversation, step.turn)[:1]:
                found.append(
                    Link("its call in Strand", Address("conversation", step.conversation, call.number))
                )
        return found

    def trials(self, step: TraceStep) -> list[tuple[Address, Json | None]]:
        """Each tool of this workspace that the step called or forged, with the arguments that it had."""
        if not self._registry.memory.stamp():
            return []
        named = [(call.tool, call.tool_arguments, call.output or {}) for call in step.calls]
        named += [(text_of(step.payload.get("name")), None, {})]
        # Version numbers in another workspace's log mean nothing here.
        ours = step.kind == "goal" and self._is_goal(step.conversation)
        return [
            (Address("sandbox", name, count_of(output.get("version")) if ours else None), arguments)
            for name, arguments, output in named
            if name.isprintable() and name and self._registry.find(name)
        ]

    @property
    def _conversations(self) -> Conversations:
        return Conversations(self._registry.ledger)

    def _has_ledger(self) -> bool:
        """Reading must not create one. An outside agent's calls may be there before any memory file is."""
        memory = self._registry.memory
        return bool(memory.stamp() or LedgerFolder.at(memory.path.resolve()))

    def _is_goal(self, goal_id: str) -> bool:
        with suppress(NotFoundError):
            return goal_id.isprintable() and bool(self._registry.memory.stamp() and self._goals.get(goal_id))
        return False

    def _located(self, target: str) -> Path:
        """A relative path is tried in the workspace first, then in the working folder."""
        try:
            given = Path(os.path.expanduser(target))
            path = self._folder / given
            if not os.path.lexists(path) and os.path.lexists(given):
                path = given
            if b"\0" not in os.fsencode(path):
                return Path(os.path.realpath(path.parent), path.name)
        except ValueError:
            pass
        raise InputError(f"{target!r:.100} is neither a goal's id nor a file's name")

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self._folder) if path.is_relative_to(self._folder) else path)

    def _files(self) -> Iterator[tuple[Path, os.stat_result]]:
        log = read_config(self._folder, lambda _warning: None).debug_log or ""
        named = (*FOLDERS, os.path.dirname(log).replace("\0", ""))
        for folder in {Path(os.path.normpath(self._folder / name)) for name in named}:
            with suppress(OSError):
                for entry in list(os.scandir(folder)) if folder.is_relative_to(self._folder) else ():
                    with suppress(OSError):
                        if entry.name.lower().endswith(_SUFFIXES) and entry.is_file():
                            yield Path(entry.path), entry.stat()

    def _overview(self, path: Path, status: os.stat_result) -> tuple[object, TraceOverview | None]:
        stamp = (status.st_ino, status.st_size, status.st_mtime_ns)
        if (seen := self._seen.get(path)) and seen[0] == stamp:
            return seen
        if not (found := self._preview(path, status)) or status.st_size > _READ_WHOLE:
            return stamp, found
        trace = FileTrace(path, found.target)
        trace.read_all()
        return stamp, trace.overview()

    def _preview(self, path: Path, status: os.stat_result) -> TraceOverview | None:
        with suppress(InputError):
            for _, line in islice(read_lines(path), _PREVIEW_LINES):
                with suppress(InputError):
                    source = SOURCES[read_record(str(line)).kind]
                    modified = timestamp(datetime.fromtimestamp(status.st_mtime, UTC))
                    return TraceOverview(self._name(path), source, path.name, updated_at=modified)
        return None
