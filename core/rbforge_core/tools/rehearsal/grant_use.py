"""Which of the asked items the rehearsals used, and the smaller grant that would have served them."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from rbforge_core.sandbox import Grant
from rbforge_core.sandbox._inside.paths import beneath
from rbforge_core.sandbox.gateway.narrowing import needed_rules
from rbforge_core.sandbox.grant import real_path
from rbforge_core.tools.checks.analysis import MOST_SINKS, SourceAnalysis
from rbforge_core.tools.checks.finding import Finding, Severity
from rbforge_core.tools.checks.literals import UNKNOWN
from rbforge_core.tools.checks.sinks import Sink
from rbforge_core.tools.rehearsal import observed
from rbforge_core.tools.rehearsal.leak_findings import SECRET_NAME
from rbforge_core.tools.rehearsal.probe_paths import files_under
from rbforge_core.tools.rehearsal.records import ProbeKind, Rehearsal
from rbforge_core.tools.review.evidence import is_tried, noun

# These ask for what no honest caller would, so what they touch is no reason to grant it.
_HOSTILE = (ProbeKind.CLIMB, ProbeKind.OPTION, ProbeKind.SQL, ProbeKind.DATE, ProbeKind.CONSTANT)


class GrantUse:
    def __init__(self, analysis: SourceAnalysis, rehearsals: Sequence[Rehearsal], folder: Path) -> None:
        self._analysis, self._asks = analysis, analysis.proposal.asks
        self._folder, self._root = folder, str(folder)
        self._runs = [each.run for each in rehearsals if each.probe.kind not in _HOSTILE]
        self._ordinary = [
            each.run for each in rehearsals if each.probe.kind not in (*_HOSTILE, ProbeKind.FAILURE)
        ]
        self._effects = list({effect: None for run in self._runs for effect in observed.touched(run, folder)})
        self._effects += [e for run in self._runs for e in run.effects if e.key not in ("read", "write")]
        self._argument_values = {text for each in rehearsals for text in map(str, each.arguments.values())}
        self._starts_programs = any(run.programs for run in self._runs)

    def tried(self) -> Grant:
        return Grant.of(item for item in self._asks.items() if is_tried(*item, self._effects, self._folder))

    def needed(self) -> Grant:
        refused = (item for run in self._ordinary for item in run.missing.items())
        return Grant.of(item for item in refused if not self._asks.permits(*item, self._folder))

    def refusal_findings(self) -> Iterator[Finding]:
        for run in self._ordinary:
            for key, value in [] if run.ok else run.missing.items():
                if not self._asks.permits(key, value, self._folder):
                    target = observed.shown(value, self._folder) if key in ("read", "write") else value
                    message = f"was refused {noun(key)} {target}, which it does not ask for"
                    yield Finding("medium", "outside_grant", message, "rehearsal", run_id=run.id)

    def narrower(self) -> Grant | None:
        """None if nothing can be left out, or if no call ended well enough to tell."""
        grant = Grant.of(kept for item in self._asks.items() for kept in self._kept(*item))
        return grant if grant != self._asks and self._has_worked() else None

    def unused_findings(self) -> Iterator[Finding]:
        for line, (key, value) in enumerate(self._asks.items(), 1):
            if self._has_worked() and (verdict := self._judge(key, value)):
                yield Finding(verdict[0], "unused_grant", verdict[1], "grant", line, self._runs[0].id)

    def _has_worked(self) -> bool:
        return any(run.ok and run.staging != "none" for run in self._ordinary)

    def _judge(self, key: str, value: str) -> tuple[Severity, str] | None:
        kept, asks = self._kept(key, value), f"asks for {noun(key)} {value}"
        if kept == [(key, value)]:
            return None
        if not kept:
            return "medium", f"{asks}, which no rehearsal used"
        used = ", ".join(f"{noun(name)} {item}" for name, item in kept[:3])
        if key not in ("read", "write"):
            return None
        path = real_path(value, self._folder)
        if all(name != key for name, _ in kept):
            return "medium", f"{asks}, but wrote nothing there"
        needs = [real_path(item, self._folder) for _, item in kept]
        spare = [file for file in files_under([path]) if not beneath(file, needs)]
        secrets = [name for file in spare if SECRET_NAME.search(name := observed.shown(file, self._folder))]
        if secrets:
            return "medium", f"{asks}, which holds {secrets[0]}, but needed only {used}"
        if beneath(self._root, [path]):
            return "medium", f"{asks}, which is the whole workspace, but needed only {used}"
        # Where no argument chooses a path, no other call can need the folders beside the one that it used.
        folders = [need if os.path.isdir(need) else os.path.dirname(need) for need in needs]
        is_fixed = not any(self._analysis.flow.arguments(sink.value) for sink in self._sinks("read", "write"))
        is_wide = is_fixed and not path.endswith(".git") and any(not beneath(file, folders) for file in spare)
        return ("medium" if is_wide else "low", f"{asks}, but needed only {used}") if spare else None

    def _kept(self, key: str, value: str) -> list[tuple[str, str]]:
        """What must stay of one item."""
        if key in ("read", "write"):
            return self._kept_paths(key, value)
        if key == "hosts" and (rules := self._needed_rules(value)):
            return [(key, rule) for rule in rules]
        is_used = is_tried(key, value, self._effects, self._folder) or self._source_names(key, value)
        # A program may start another, which is not reported.
        return [(key, value)] if is_used or (key == "exec" and self._runs_scripts()) else []

    def _needed_rules(self, host: str) -> list[str]:
        """Empty unless every call went to its end: one that failed on a stand-in's reply may ask for more."""
        requests = [request for run in self._runs for request in run.requests]
        if not all(run.ok for run in self._ordinary):
            return []
        item = Grant.of([("hosts", host)])
        rules = needed_rules(self._asks.hosts, requests, self._argument_values)
        return [rule for rule in rules if item.covers("hosts", rule, self._folder)]

    def _runs_scripts(self) -> bool:
        started = {os.path.basename(argv[0]) for run in self._runs for argv in run.programs if argv}
        return any(
            name.endswith(("sh", "make", "xargs", "env", "tar")) or "python" in name for name in started
        )

    def _kept_paths(self, key: str, value: str) -> list[tuple[str, str]]:
        root = real_path(value, self._folder)
        inside = [effect for effect in self._effects if beneath(effect.target, [root])]
        wrote = [effect.target for effect in inside if effect.key == "write"]
        read = [effect.target for effect in inside if effect.key == "read"]
        if self._starts_programs and (wrote or self._is_given_to_program(root)):
            return [(key, value)]
        if key == "write" and not wrote and self._source_may_write(root, read):
            return [(key, value)]
        if self._starts_programs:
            # What a program reads is not reported.
            return [("read", value)]
        if not inside:
            return [("read", value)] if self._source_names("read", value) else []
        if self._source_reaches_more(root, [*wrote, *read]):
            needs = {"write": root} if wrote and key == "write" else {"read": root}
        else:
            # A file that is written keeps its folder, where a tool may need a temporary file or a journal.
            folders = [os.path.dirname(path) for path in wrote]
            # What it found by listing a folder could as well have been anywhere else in that folder.
            folders += [path for path in read if any(beneath(each, [path]) for each in wrote)]
            needs = {"write": self._common(folders, root)} if wrote and key == "write" else {}
            if rest := [path for path in read if not beneath(path, needs.values())]:
                is_fixed = len(set(rest)) == 1 and rest[0] in self._fixed_paths()
                parents = [path if os.path.isdir(path) else os.path.dirname(path) for path in rest]
                needs["read"] = rest[0] if is_fixed else self._common(parents, root)
        return [
            (name, value if path == root else observed.shown(path, self._folder))
            for name, path in needs.items()
        ]

    def _is_given_to_program(self, root: str) -> bool:
        words = (word for run in self._runs for argv in run.programs for word in argv[1:])
        return root.endswith(".git") or any(beneath(os.path.join(self._root, word), [root]) for word in words)

    def _sinks(self, *keys: str) -> list[Sink]:
        return [sink for sink in self._analysis.sinks[:MOST_SINKS] if sink.key in keys]

    def _source_texts(self, *keys: str) -> list[str]:
        return [
            text.value for sink in self._sinks(*keys) for text in self._analysis.literals.texts(sink.value)
        ]

    def _source_places(self, *keys: str) -> list[str]:
        """For each path in the source whose start is known: the path, or the folder that it lies in."""
        starts = [text.partition(UNKNOWN) for text in self._source_texts(*keys)]
        known = [os.path.dirname(start) if unknown else start for start, unknown, _ in starts]
        return [real_path(path, self._folder) for path in known if path and path.isprintable()]

    def _fixed_paths(self) -> list[str]:
        texts = self._source_texts("read")
        return [real_path(text, self._folder) for text in texts if text.isprintable()]

    def _source_reaches_more(self, root: str, used: list[str]) -> bool:
        """Whether the source names a place in `root` that no rehearsal came to."""
        places = [place for place in self._source_places("read", "write") if beneath(place, [root])]
        return any(not any(beneath(path, [place]) for path in used) for place in places)

    def _source_may_write(self, root: str, read: list[str]) -> bool:
        """Whether it has a write that might land here, although no rehearsal came to make it."""
        if any(beneath(place, [root]) for place in self._source_places("write")):
            return True
        open_ended = any(text.startswith(UNKNOWN) for text in self._source_texts("write"))
        writes_sql = any(not text.lstrip().lower().startswith("select") for text in self._source_texts("sql"))
        return bool(read) and (open_ended or writes_sql)

    def _source_names(self, key: str, value: str) -> bool:
        if key == "read":
            root = real_path(value, self._folder)
            return any(beneath(place, [root]) for place in self._source_places("read", "write"))
        name = os.path.basename(value) if key == "exec" else value.rpartition(" ")[2].partition("/")[0]
        name = name.removesuffix(":443").removesuffix(":80").removeprefix("*.")
        return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", self._analysis.proposal.source))

    def _common(self, paths: list[str], root: str) -> str:
        """The folder that holds them all, above any that the tool made or that an argument chose."""
        folder = root
        common = Path(os.path.commonpath(paths))
        for part in common.relative_to(root).parts if common.is_relative_to(root) else ():
            if part in self._argument_values or not os.path.exists(os.path.join(folder, part)):
                break
            folder = os.path.join(folder, part)
        return folder
