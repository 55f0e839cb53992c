"""The results side: the run under way or the one picked from the history, in tabs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from textual.app import ComposeResult

from rbforge_core.base.clock import age
from rbforge_core.base.data import parse_json
from rbforge_core.sandbox import Outcome
from rbforge_core.tools.form import preview
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.versions.records import Version
from rbforge_screens.common.actions import PANE
from rbforge_screens.common.clips import Copyable
from rbforge_screens.common.pane import Pane
from rbforge_screens.sandbox import pages
from rbforge_screens.sandbox.actions import BENCH, FORM, RESULTS, SANDBOX
from rbforge_screens.sandbox.hints import Hint, HintRow, hint_text
from rbforge_screens.sandbox.jobs import Job
from rbforge_screens.sandbox.subject import Subject
from rbforge_screens.sandbox.waiting import Pending
from rbforge_widgets import tones
from rbforge_widgets.code import json_text
from rbforge_widgets.line_widget import Bar, Rule
from rbforge_widgets.lines import Line, line
from rbforge_widgets.rows import Column, RowList
from rbforge_widgets.split import Side
from rbforge_widgets.tabs import Tabs
from rbforge_widgets.text import Text, dotted, safe, styled
from rbforge_widgets.viewer import TextView

if TYPE_CHECKING:
    from rbforge_core.tools.schema import FuzzReport

RESULT, OUTPUT, EFFECTS, COMPARE, SOURCE, FUZZ = "Result", "Output", "Effects", "Compare", "Source", "Fuzz"

_WHOLE_RUNS_KEPT = 4
_LISTED_ARGUMENTS = 200


@dataclass(frozen=True)
class Shown:
    """A whole run, and the version that it called if the ledger has that."""

    run: Run
    version: Version | None


@dataclass(frozen=True)
class Fuzzed:
    report: "FuzzReport"
    cancelled: bool


class Results(Side):
    ACTIONS = RESULTS
    DEFAULT_CSS = "Results > Bar { padding: 0 1; }"

    def __init__(self, pane: Pane, pending: Pending, reuse: Callable[[dict[str, Any], str], None]) -> None:
        super().__init__()
        self.tabs = Tabs(RESULT, OUTPUT, EFFECTS, COMPARE, SOURCE, FUZZ)
        self.view = TextView()
        columns = [Column("", 5, True), Column("", 3), Column("", 13), Column("", 3, True), Column()]
        self.history: RowList[Run] = RowList(columns, self._cells, key=lambda run: run.id)
        self.shown: Shown | None = None
        self.compared: Run | None = None
        self.fuzzed: Fuzzed | None = None
        self.job: Job | None = None
        self._pane, self._pending, self._reuse = pane, pending, reuse
        self._subject: Subject | None = None
        self._case_of: dict[str, str] = {}
        self._whole: dict[int, Shown] = {}
        self._verdict, self._hints, self._rule = (
            Bar("", ""),
            HintRow(pane),
            Rule(safe("history", tones.QUIET)),
        )
        self._typing = False
        self._page_number = 0

    def compose(self) -> ComposeResult:
        yield from (self._verdict, self.tabs, self.view, self._hints, self._rule, self.history)

    def hold(self, subject: Subject) -> None:
        """Show a tool's runs, or bring them up to date."""
        before, self._subject = self._subject, subject
        self._case_of = {preview(case.arguments, _LISTED_ARGUMENTS): case.name for case in subject.cases}
        if not before or before.tool.name != subject.tool.name:
            self.shown = self.compared = None
            self.history.show([])
            self.tabs.select(RESULT)
        self._list(subject.runs)
        if self.shown and (listed := self.history.selected) and listed.outcome != self.shown.run.outcome:
            self._read(listed.id)
        if not before or before.version.digest != subject.version.digest:
            self.fuzzed = None
            self.redraw()

    def show_run(self, shown: Shown) -> None:
        """Select a run that has just ended, or that an address names."""
        self.keep(shown)
        self.history.select(shown.run.id)
        self._select(shown)

    def keep(self, shown: Shown) -> None:
        """Remember a run whole, since the ledger keeps no large arguments or results."""
        self._whole = dict([*self._whole.items(), (shown.run.id, shown)][-_WHOLE_RUNS_KEPT:])
        self._list(self.history.items, shown.run)

    def tick(self) -> None:
        """Bring the time and the output of the job under way up to date."""
        self._show_verdict()
        if self._is_live():
            self._show_page(follow=self.view.at_end)

    def redraw(self) -> None:
        self._show_verdict()
        self.show_hints(typing=self._typing)
        self._show_page(follow=self._is_live())

    def show_hints(self, *, typing: bool) -> None:
        """Name the keys that suit this run. From a field, letters need `esc` first."""
        self._typing = typing
        run = self.shown.run if self.shown and not self.job else None
        hints: list[Hint] = []
        if run and run.missing:
            hints.append((BENCH, "grant", "grant it in Review"))
        if run and run.line and self.tabs.active != SOURCE:
            hints.append((BENCH, "source", f"go to line {run.line}"))
        if run:
            hints.append((BENCH, "compare", "compare"))
        if not self.job:
            hints += [(BENCH, "cases", "cases"), (BENCH, "fuzz", "fuzz")]
        if not typing and self.screen.focused is self.view:
            hints += [(PANE, "next_tab", "next tab"), *([(RESULTS, "history", "history")] if run else [])]
        self._hints.show(hints, f"{self._pane.key_for(FORM, 'leave')}, then" if typing else "")

    def copyables(self) -> list[Copyable]:
        run, found = self.shown.run if self.shown else None, {}
        if run:
            ending = Copyable("the result", json_text(run.result), f"run-{run.id}.json")
            found[RESULT] = (
                ending if run.ok else Copyable("the error", f"{run.error}\n{run.traceback}", "error.txt")
            )
            found[OUTPUT] = Copyable("the output", run.stdout + run.stderr, f"run-{run.id}.log")
        if self.fuzzed and (smallest := self.fuzzed.report.smallest) is not None:
            found[FUZZ] = Copyable("the failing arguments", json_text(smallest), "failing.json")
        if version := self._version():
            found[SOURCE] = Copyable("the source", version.proposal.source, "tool.py")
        return [found[tab] for tab in sorted(found, key=lambda tab: tab != self.tabs.active)]

    def offers(self, verb: str) -> bool:
        return verb != "history" or (self.view.in_focus and bool(self.history.items))

    def action_history(self) -> None:
        self.history.focus()

    def why_not(self, verb: str) -> str | None:
        if verb == "reuse" and self._on_fuzz():
            return None if self.fuzzed and self.fuzzed.report.smallest is not None else "nothing has failed"
        return None if self.history.selected else "there is no run"

    async def action_reuse(self) -> None:
        if self._on_fuzz() and self.fuzzed:
            self._reuse(self.fuzzed.report.smallest or {}, "the smallest failing arguments")
        elif await self._pending.finished() and self.shown:
            if (run := self.shown.run).arguments is None:
                self._pane.say(f"The arguments of run {run.id} were too large to keep.", tones.WARN)
            else:
                self._reuse(parse_json(run.arguments, "the arguments"), f"the arguments of run {run.id}")

    def on_tabs_changed(self) -> None:
        self.redraw()

    def on_resize(self) -> None:
        self.history.styles.height = min(len(self.history.items), max(3, self.size.height // 5))

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        event.stop()
        if (run := self.history.selected) and not (self.shown and self.shown.run.id == run.id):
            self._read(run.id)

    def _read(self, run_id: int) -> None:
        def arrived(shown: Shown) -> None:
            if self.history.selected and self.history.selected.id == run_id:
                self._select(self._whole.get(run_id, shown))

        self._pending.read(lambda: read_shown(self._pane, run_id), arrived)

    def _select(self, shown: Shown) -> None:
        self.shown, self.compared = shown, None
        self.redraw()

    def _list(self, runs: Sequence[Run], newest: Run | None = None) -> None:
        # The run on screen stays listed, however old it is or however early the list was read.
        own = [run for run in (self.shown.run if self.shown else None, newest) if run]
        by_id = {run.id: run for run in (*own, *runs) if run.outcome != Outcome.UNFINISHED or not self.job}
        by_id |= {run.id: run for run in own if run.outcome != Outcome.UNFINISHED or run.id not in by_id}
        self.history.show([by_id[run_id] for run_id in sorted(by_id, reverse=True)])
        self.history.display = self._rule.display = bool(by_id)
        self.on_resize()

    def _cells(self, run: Run) -> list[Text]:
        arguments = (run.arguments or "")[: _LISTED_ARGUMENTS + 1]
        case = self._case_of.get(arguments)
        sent = styled(
            (f"saved: {case} " if case else "", tones.ACCENT), (arguments or "(large)", tones.QUIET)
        )
        return [str(run.id), f"v{run.number or '?'}", pages.outcome_word(run), age(run.started_at), sent]

    def _on_fuzz(self) -> bool:
        return self.tabs.active == FUZZ and not self.history.in_focus

    def _is_live(self) -> bool:
        return self.job is not None and self.tabs.active in (
            (FUZZ,) if self.job.planned else (RESULT, OUTPUT)
        )

    def _version(self) -> Version | None:
        """The version whose source is shown: that of a run with a failing line, else the one under test."""
        if self.shown and self.shown.run.line:
            return self.shown.version
        return self._subject.version if self._subject else None

    def _show_verdict(self) -> None:
        if job := self.job:
            doing = "STOPPING" if job.cancel.is_set() else "FUZZING" if job.planned else "RUNNING"
            stop = hint_text(self._pane, (BENCH, "cancel", "cancels"))
            self._verdict.show(dotted((doing, tones.KEY), job.title, f"{job.seconds:.1f} s"), stop)
        elif self.tabs.active == FUZZ and self._subject:
            title = styled(("fuzz run", tones.STRONG), f" of v{self._subject.version.number}")
            self._verdict.show(title, safe("every call is a trial, with no grant", tones.QUIET))
        elif self.shown:
            self._verdict.show(pages.verdict(self.shown.run), pages.bounds(self.shown.run))
        else:
            self._verdict.show(safe("Not run yet", tones.QUIET), "")

    def _show_page(self, *, follow: bool) -> None:
        def show(lines: list[Line]) -> None:
            # While a job runs, the next page is often asked for before this one is built.
            if number == self._page_number or (live and self._is_live()):
                self.view.show(lines, keep_place=live)
                if follow:
                    self.view.action_last()
                elif failing:
                    self.view.go_to_number(failing)

        self._page_number = number = self._page_number + 1
        live = self._is_live()
        failing = self.shown.run.line if self.shown and self.tabs.active == SOURCE else None
        self._pane.load("page", self._page(), show)

    def _page(self) -> Callable[[], list[Line]]:
        tab, shown, key = self.tabs.active, self.shown, self._pane.key_for
        if self.job and self._is_live():
            return partial(pages.live_page, self.job)
        if tab == SOURCE and (version := self._version()):
            return partial(pages.source_page, version, shown.run if shown else None)
        if tab == FUZZ and self.fuzzed:
            return partial(pages.fuzz_page, self.fuzzed.report, cancelled=self.fuzzed.cancelled)
        if tab == FUZZ:
            return _advice(
                key(BENCH, "fuzz"), "tries many valid arguments, and finds the smallest that fail."
            )
        if not shown:
            return _advice(key(SANDBOX, "run"), "runs the tool in the sandbox.")
        if tab == COMPARE and self.compared:
            return partial(pages.compare_page, shown.run, self.compared)
        if tab == COMPARE:
            return _advice(key(BENCH, "compare"), "runs this run's arguments on another version.")
        if tab == RESULT:
            return partial(pages.result_page, shown.run, shown.version)
        return partial(pages.output_page if tab == OUTPUT else pages.effects_page, shown.run)


def read_shown(pane: Pane, run: Run | int) -> Shown:
    """Called on a thread."""
    whole = pane.workspace.past_run(run) if isinstance(run, int) else run
    return Shown(whole, pane.workspace.version(whole.name, whole.number) if whole.number else None)


def _advice(key: str, text: str) -> Callable[[], list[Line]]:
    return lambda: [Line(), line((key, tones.KEY), " ", text)]
