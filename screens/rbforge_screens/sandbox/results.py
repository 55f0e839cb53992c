"""The results side: the run under way or the one picked from the history, in tabs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from textual.geometry import Size

from rbforge_core.base.clock import age
from rbforge_core.base.data import parse_json
from rbforge_core.sandbox import Outcome
from rbforge_core.tools.form import preview
from rbforge_core.tools.runs.records import Run, RunKind
from rbforge_core.tools.schema import FuzzReport
from rbforge_core.tools.versions.records import Version
from rbforge_screens.common.actions import PANE
from rbforge_screens.common.copying import Copyable
from rbforge_screens.common.effects import effects_sentence
from rbforge_screens.common.outcomes import listed_arguments, outcome_word
from rbforge_screens.common.pane import Pane
from rbforge_screens.sandbox import pages
from rbforge_screens.sandbox.actions import FORM, RESULTS, SANDBOX, TESTER
from rbforge_screens.sandbox.hints import ActionHint, HintRow, hint_text
from rbforge_screens.sandbox.progress import RunProgress
from rbforge_screens.sandbox.tested_version import LoadedRun, TestedVersion, load_run
from rbforge_widgets import tones
from rbforge_widgets.code import json_text
from rbforge_widgets.line_widget import Bar, Rule
from rbforge_widgets.lines import Line, line
from rbforge_widgets.rows import Column, RowList
from rbforge_widgets.split import Side
from rbforge_widgets.tabs import Tabs
from rbforge_widgets.text import Text, dotted, safe, styled
from rbforge_widgets.viewer import TextView

RESULT, OUTPUT, EFFECTS, COMPARE, SOURCE, FUZZ = "Result", "Output", "Effects", "Compare", "Source", "Fuzz"

_WHOLE_RUNS_KEPT = 4
_LISTED_ARGUMENTS = 200


@dataclass(frozen=True)
class FuzzResult:
    report: FuzzReport
    cancelled: bool


class ResultsPanel(Side):
    ACTIONS = RESULTS
    DEFAULT_CSS = "ResultsPanel > Bar { padding: 0 1; }"

    def __init__(self, pane: Pane, reuse: Callable[[dict[str, Any], str], None]) -> None:
        self.tabs = Tabs(RESULT, OUTPUT, EFFECTS, COMPARE, SOURCE, FUZZ)
        self.view = TextView()
        columns = [Column("", 5, True), Column("", 3), Column("", 13), Column("", 3, True), Column()]
        self.history: RowList[Run] = RowList(columns, self._cells, key=lambda run: run.id)
        self.loaded: LoadedRun | None = None
        self.compared: Run | None = None
        self.fuzz_result: FuzzResult | None = None
        self.progress: RunProgress | None = None
        self._pane, self._reuse = pane, reuse
        self._tested: TestedVersion | None = None
        self._case_of: dict[str, str] = {}
        self._recent: dict[int, LoadedRun] = {}
        self._verdict, self._hints = Bar("", ""), HintRow(pane)
        self._rule = Rule(safe("history", tones.QUIET))
        self._typing = self._raw = False
        self._room = Size(0, 0)
        self._page_number = 0
        super().__init__(self._verdict, self.tabs, self.view, self._hints, self._rule, self.history)

    @property
    def _folder(self) -> Path:
        return self._pane.services.memory.parent

    @property
    def is_undo_selected(self) -> bool:
        return (run := self.history.selected) is not None and run.kind is RunKind.UNDO

    def show(self, tested: TestedVersion) -> None:
        """Show a tool's runs, or bring them up to date."""
        before, self._tested = self._tested, tested
        self._case_of = {preview(case.arguments, _LISTED_ARGUMENTS): case.name for case in tested.cases}
        if not before or before.tool.name != tested.tool.name:
            self.loaded = self.compared = None
            self.history.show([])
            self.tabs.select(RESULT)
        self._list(tested.runs)
        listed, shown = self.history.selected, self.loaded.run if self.loaded else None
        if listed and shown and (listed.outcome, listed.is_held) != (shown.outcome, shown.is_held):
            self._read(listed.id)
        if not before or before.version.digest != tested.version.digest:
            self.fuzz_result = None
            self.redraw()

    def show_run(self, loaded: LoadedRun) -> None:
        """Select a run that has just ended, or that an address names."""
        self.remember(loaded)
        self.history.select(loaded.run.id)
        self._select(loaded)

    def remember(self, loaded: LoadedRun) -> None:
        """Keep a recent run in memory, since the ledger keeps no large arguments or results."""
        self._recent = dict([*self._recent.items(), (loaded.run.id, loaded)][-_WHOLE_RUNS_KEPT:])
        self._list(self.history.items, loaded.run)

    def toggle_raw(self) -> None:
        self._raw = not self._raw
        self.tabs.select(RESULT)
        self.redraw()

    def tick(self) -> None:
        """Update the elapsed time and the output of the run in progress."""
        self._show_verdict()
        if self._is_live():
            self._show_page(follow=self.view.at_end)

    def redraw(self) -> None:
        self._show_verdict()
        self.show_hints(typing=self._typing)
        self._show_page(follow=self._is_live())

    def show_hints(self, *, typing: bool) -> None:
        """Show the keys that apply to this run. While `typing`, say that `esc` must come first."""
        self._typing = typing
        run = self.loaded.run if self.loaded and not self.progress else None
        hints: list[ActionHint] = []
        if self._is_laid_out():
            hints.append((TESTER, "raw", "readable" if self._raw else "raw JSON"))
        if run and self.loaded and self.loaded.images:
            hints.append((PANE, "export", "save image"))
        if run and run.missing:
            hints.append((TESTER, "grant", "grant it in Review"))
        if run and run.kept:
            hints.append((TESTER, "undo_run", "undo"))
        if run and (run.changes or run.requests) and self.tabs.active != EFFECTS:
            hints.append((TESTER, "diffs", "diffs and bodies"))
        if run and run.line and self.tabs.active != SOURCE:
            hints.append((TESTER, "source", f"go to line {run.line}"))
        if run and not self.is_undo_selected:
            hints.append((TESTER, "compare", "compare"))
        if not self.progress:
            hints += [(TESTER, "cases", "cases"), (TESTER, "fuzz", "fuzz")]
        if not typing and self.screen.focused is self.view:
            hints += [(PANE, "next_tab", "next tab"), *([(RESULTS, "history", "history")] if run else [])]
        self._hints.show(hints, f"{self._pane.key_for(FORM, 'leave')}, then" if typing else "")

    def copyables(self) -> list[Copyable]:
        run, found = self.loaded.run if self.loaded else None, {}
        if run:
            ending = Copyable("the result", json_text(run.result), f"run-{run.id}.json")
            found[RESULT] = (
                ending if run.ok else Copyable("the error", f"{run.error}\n{run.traceback}", "error.txt")
            )
            found[OUTPUT] = Copyable("the output", run.stdout + run.stderr, f"run-{run.id}.log")
        if self.fuzz_result and (smallest := self.fuzz_result.report.smallest) is not None:
            found[FUZZ] = Copyable("the failing arguments", json_text(smallest), "failing.json")
        if version := self._version():
            found[SOURCE] = Copyable("the source", version.proposal.source, "tool.py")
        texts = [found[tab] for tab in sorted(found, key=lambda tab: tab != self.tabs.active)]
        return [*texts[:1], *self._images(), *texts[1:]]

    def offers(self, verb: str) -> bool:
        return verb != "history" or (self.view.in_focus and bool(self.history.items))

    def action_history(self) -> None:
        self.history.focus()

    def why_not(self, verb: str) -> str | None:
        if verb == "reuse" and self._on_fuzz():
            return (
                None
                if self.fuzz_result and self.fuzz_result.report.smallest is not None
                else f"nothing has failed; {self._pane.key_for(TESTER, 'fuzz')} fuzzes the tool"
            )
        if verb == "reuse" and self.is_undo_selected:
            return "this is an undo, so it has no arguments for the tool; select a run"
        if self.history.selected:
            return None
        return f"there is no run yet; {self._pane.key_for(SANDBOX, 'run')} makes one"

    def action_reuse(self) -> None:
        if self._on_fuzz() and self.fuzz_result:
            self._reuse(self.fuzz_result.report.smallest or {}, "the smallest failing arguments")
        elif self.loaded:
            if (run := self.loaded.run).arguments is None:
                self._pane.say(f"The arguments of run {run.id} were too large to keep.", tones.WARN)
            else:
                self._reuse(parse_json(run.arguments, "the arguments"), f"the arguments of run {run.id}")

    def on_tabs_changed(self) -> None:
        self.redraw()

    def on_resize(self) -> None:
        self.history.styles.height = min(len(self.history.items), max(3, self.size.height // 5))
        self.call_after_refresh(self._fit_result)

    def _fit_result(self) -> None:
        shows_result = self.loaded and not self.progress and self.tabs.active == RESULT
        if shows_result and self._result_room() != self._room:
            self._show_page(follow=False)

    def _is_laid_out(self) -> bool:
        """Whether the result on screen has a table, a diff or an image."""
        return bool(
            self.loaded and self.loaded.is_readable and not self.progress and self.tabs.active == RESULT
        )

    def _result_room(self) -> Size:
        # The view keeps a column at each side, and a picture has three lines above it.
        return Size((self.view.size.width or self.app.size.width) - 2, self.view.size.height - 3)

    def _images(self) -> list[Copyable]:
        if not self.loaded:
            return []
        return [
            Copyable(f"image {number}", "", f"run-{self.loaded.run.id}-{number}.{image.format}", image.data)
            for number, image in enumerate(self.loaded.images, 1)
        ]

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        event.stop()
        if (run := self.history.selected) and not (self.loaded and self.loaded.run.id == run.id):
            self._read(run.id)

    def _read(self, run_id: int) -> None:
        def arrived(loaded: LoadedRun) -> None:
            if self.history.selected and self.history.selected.id == run_id:
                self._select(self._recent.get(run_id, loaded))

        self._pane.fetch(lambda: load_run(self._pane.workspace, run_id), arrived)

    def _select(self, loaded: LoadedRun) -> None:
        self.loaded, self.compared = loaded, None
        self.redraw()

    def _list(self, runs: Sequence[Run], newest: Run | None = None) -> None:
        # The run on screen stays listed even if it is too old or too new to be in `runs`.
        own = [run for run in (self.loaded.run if self.loaded else None, newest) if run]
        candidates = [*own, *runs]
        by_id = {run.id: run for run in candidates if run.outcome != Outcome.UNFINISHED or not self.progress}
        by_id |= {run.id: run for run in own if run.outcome != Outcome.UNFINISHED or run.id not in by_id}
        self.history.show([by_id[run_id] for run_id in sorted(by_id, reverse=True)])
        self.history.display = self._rule.display = bool(by_id)
        self.on_resize()

    def _cells(self, run: Run) -> list[Text]:
        arguments = listed_arguments(run, _LISTED_ARGUMENTS + 1)
        case = self._case_of.get(arguments)
        sent = styled(
            ("" if run.kind is RunKind.RUN else f"{run.kind} "),
            (f"saved: {case} " if case else "", tones.ACCENT),
            (arguments or "(large)", tones.QUIET),
        )
        return [
            str(run.id),
            f"v{run.number or '?'}",
            outcome_word(run.outcome, is_held=run.is_held),
            age(run.started_at),
            sent,
        ]

    def _on_fuzz(self) -> bool:
        return self.tabs.active == FUZZ and not self.history.in_focus

    def _is_live(self) -> bool:
        return self.progress is not None and self.tabs.active in (
            (FUZZ,) if self.progress.planned else (RESULT, OUTPUT)
        )

    def _version(self) -> Version | None:
        """The version whose source is shown: that of a run with a failing line, else the one under test."""
        if self.loaded and self.loaded.run.line:
            return self.loaded.version
        return self._tested.version if self._tested else None

    def _show_verdict(self) -> None:
        if progress := self.progress:
            doing = "FUZZING" if progress.planned else "RUNNING"
            status = ("STOPPING" if progress.cancel.is_set() else doing, tones.KEY)
            stop = hint_text(self._pane, (TESTER, "cancel", "cancels"))
            self._verdict.show(dotted(status, progress.title, f"{progress.seconds:.1f} s"), stop)
        elif self.tabs.active == FUZZ and self._tested:
            title = styled(("fuzz run", tones.STRONG), f" of v{self._tested.version.number}")
            self._verdict.show(title, safe("every call is a trial, with no grant", tones.QUIET))
        elif self.loaded:
            self._verdict.show(effects_sentence(self.loaded.run), pages.verdict(self.loaded.run))
        else:
            self._verdict.show(safe("It has not been run yet.", tones.QUIET), "")

    def _show_page(self, *, follow: bool) -> None:
        def show(lines: list[Line]) -> None:
            # During a run, the next page is often asked for before this one is built.
            if number == self._page_number or (live and self._is_live()):
                self.view.show(lines, keep_place=live)
                if follow:
                    self.view.action_last()
                elif failing:
                    self.view.go_to_number(failing)

        self._page_number = number = self._page_number + 1
        live = self._is_live()
        failing = self.loaded.run.line if self.loaded and self.tabs.active == SOURCE else None
        self._pane.load("page", self._page(), show)

    def _page(self) -> Callable[[], list[Line]]:
        tab, loaded, key = self.tabs.active, self.loaded, self._pane.key_for
        if self.progress and self._is_live():
            return partial(pages.live_page, self.progress)
        if tab == SOURCE and (version := self._version()):
            return partial(pages.source_page, version, loaded.run if loaded else None)
        if tab == FUZZ and self.fuzz_result:
            return partial(pages.fuzz_page, self.fuzz_result.report, cancelled=self.fuzz_result.cancelled)
        if tab == FUZZ:
            return _key_prompt(
                key(TESTER, "fuzz"), "tries many valid arguments, and finds the smallest that fail."
            )
        if not loaded:
            rehearse = f"{key(TESTER, 'rehearse')} rehearses it, so that nothing is real."
            return _key_prompt(key(SANDBOX, "run"), f"runs the tool in the sandbox. {rehearse}")
        if tab == COMPARE and self.compared:
            return partial(pages.compare_page, loaded.run, self.compared)
        if tab == COMPARE:
            return _key_prompt(key(TESTER, "compare"), "runs this run's arguments on another version.")
        if tab == RESULT:
            self._room = self._result_room()
            room = None if self._raw else self._room
            return partial(pages.result_page, loaded.run, loaded.version, self._folder, room)
        if tab == EFFECTS:
            return partial(pages.effects_page, loaded.run, self._folder)
        return partial(pages.output_page, loaded.run)


def _key_prompt(key: str, text: str) -> Callable[[], list[Line]]:
    return lambda: [Line(), line((key, tones.KEY), " ", text)]
