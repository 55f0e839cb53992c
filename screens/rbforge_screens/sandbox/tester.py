"""One version under test: its arguments beside its results, and the keys that run it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from rbforge_core.base.addresses import Address
from rbforge_core.base.data import parse_json
from rbforge_core.tools.form import Draft, read_arguments
from rbforge_core.tools.runs.records import Run, RunKind
from rbforge_core.tools.schema import Problem
from rbforge_core.tools.versions.records import Version
from rbforge_screens.common.dialogs import Choice, Pick, Prompt
from rbforge_screens.common.effects import grant_text
from rbforge_screens.common.pane import Pane
from rbforge_screens.common.type_ahead import wait_until
from rbforge_screens.common.undoing import undo_run, why_no_undo
from rbforge_screens.sandbox.actions import FORM, SANDBOX, TESTER
from rbforge_screens.sandbox.arguments import ArgumentsPanel
from rbforge_screens.sandbox.dialogs import CaseList, FilePrompt
from rbforge_screens.sandbox.hints import ActionHint, hint_text
from rbforge_screens.sandbox.pages import verdict
from rbforge_screens.sandbox.progress import RunProgress
from rbforge_screens.sandbox.results import COMPARE, EFFECTS, FUZZ, RESULT, SOURCE, FuzzResult, ResultsPanel
from rbforge_screens.sandbox.tested_version import (
    CallVersion,
    LoadedRun,
    TestedVersion,
    load_run,
    rehearse,
    run_or_trial,
)
from rbforge_widgets import tones
from rbforge_widgets.line_widget import Bar
from rbforge_widgets.lines import labelled, line
from rbforge_widgets.split import Side, Split
from rbforge_widgets.text import counted, dotted, safe, styled

T = TypeVar("T")

_FUZZ_RUNS = 200
_TICK_SECONDS = 0.1
_ON_A_RUN = ("save_case", "compare", "raw")
_NOT_WHILE_RUNNING = ("force", "rehearse", "fuzz", "undo_run", *_ON_A_RUN)
_PANE_HINTS: list[ActionHint] = [
    (SANDBOX, "tools", "tools"),
    (SANDBOX, "version", "version"),
    (SANDBOX, "edit", "edit"),
    (SANDBOX, "new", "new"),
]


class ToolTester(Side):
    """It stays hidden until `show` gives it a version."""

    ACTIONS = TESTER
    DEFAULT_CSS = "ToolTester > Bar { padding: 0 1; }"

    tested: TestedVersion

    def __init__(self, pane: Pane, edited: Callable[[Draft], None]) -> None:
        self.arguments = ArgumentsPanel(pane, edited)
        self.results = ResultsPanel(pane, self.set_arguments)
        self.split = Split(self.arguments, self.results, share=0.5, most=80)
        self._pane = pane
        self._heading = Bar("", "")
        self._fuzz_seed = 0
        super().__init__(self._heading, self.split)

    def on_mount(self) -> None:
        self._timer = self.set_interval(_TICK_SECONDS, self.results.tick, pause=True)

    def on_unmount(self) -> None:
        self.action_cancel()

    def on_descendant_focus(self) -> None:
        if self.display:
            self._show_heading()

    def show(self, tested: TestedVersion) -> None:
        self.tested = tested
        self.results.show(tested)
        self._show_heading()

    def set_arguments(self, arguments: dict[str, Any] | None, what: str) -> None:
        """Put arguments into the form, and show it."""
        self.arguments.set_arguments(arguments)
        self.split.show_list()
        undo = "" if self.arguments.as_json else f" {self._pane.key_for(FORM, 'undo')} undoes that."
        self._pane.say(f"The form now holds {what}.{undo}")

    def offers(self, verb: str) -> bool:
        match verb:
            case "cancel":
                return self.results.progress is not None
            case "results":
                return not self.split.in_detail
        return True

    def why_not(self, verb: str) -> str | None:
        if verb in _NOT_WHILE_RUNNING and self.results.progress:
            return f"a run is under way; {self._pane.key_for(TESTER, 'cancel')} stops it"
        if verb in _ON_A_RUN and not self.results.history.selected:
            return f"there is no run yet; {self._pane.key_for(SANDBOX, 'run')} makes one"
        if verb in _ON_A_RUN and self.results.is_undo_selected:
            return "this is an undo, so it has no arguments for the tool; select a run"
        return why_no_undo(self.results.history.selected) if verb == "undo_run" else None

    def footer_rank(self, verb: str) -> int | None:
        if self.split.in_detail:
            return {"switch": 0, "cases": 0, "fuzz": 0}.get(verb)
        if not self.arguments.typing:
            save_case = 13 if self.results.loaded else 0
            return {"cases": 0, "fuzz": 0, "results": 5, "save_case": save_case}.get(verb)
        return None

    async def check_and_run(self, call: CallVersion = run_or_trial) -> None:
        """Run if the arguments are valid. The problems on screen may be stale, so check again."""
        form = self.arguments.form

        def checked(problems: list[Problem]) -> None:
            if form is not self.arguments.form or form.draft is not draft or self.results.progress:
                return
            if not problems:
                self._run(call)
                return
            self.arguments.show_problems(problems, select_first=True)
            if self.split.in_detail:
                self.split.show_list()
            force = f"{self._pane.key_for(TESTER, 'force')} sends it anyway."
            step = "Mend the arguments first." if call is rehearse else force
            self._pane.say(f"Not run: {counted(len(problems), 'problem')}. {step}", tones.BAD)

        if self._sendable():
            draft = form.draft
            self._pane.fetch(lambda: form.problems(draft), checked)
            await wait_until(lambda: not self._pane.fetching)

    def action_cancel(self) -> None:
        if self.results.progress:
            self.results.progress.cancel.set()

    def action_force(self) -> None:
        if self._sendable():
            self._run(run_or_trial)

    async def action_rehearse(self) -> None:
        await self.check_and_run(rehearse)

    async def action_undo_run(self) -> None:
        def show(undo: Run) -> None:
            self._pane.fetch(lambda: load_run(self._pane.workspace, undo), self.results.show_run)

        if run := self.results.history.selected:
            await undo_run(self._pane, run, show)

    def action_diffs(self) -> None:
        self.results.tabs.select(EFFECTS)
        self.split.show_detail()

    def action_raw(self) -> None:
        self.results.toggle_raw()
        self.split.show_detail()

    def action_switch(self) -> None:
        self.split.show_list()
        self.arguments.switch()

    def action_results(self) -> None:
        self.split.show_detail()

    def action_source(self) -> None:
        self.results.tabs.select(SOURCE)
        self.split.show_detail()

    def action_grant(self) -> None:
        run = self.results.loaded.run if self.results.loaded else None
        number = run.number if run and run.missing else self.tested.version.number
        self._pane.services.go(Address("review", self.tested.tool.name, number))

    def action_reset(self) -> None:
        self.set_arguments(None, "what it began with")

    def action_sample(self) -> None:
        version = self.tested.version
        self._load_arguments(lambda: self._pane.workspace.sample_arguments(version), "example arguments")

    def action_load_all(self) -> None:
        def read(path: Path) -> None:
            self._load_arguments(lambda: read_arguments(path), path.name)

        about = "A JSON or YAML file that holds one object, with a key for each argument."
        self._pane.ask(FilePrompt("Load all the arguments from a file", about), read)

    def action_cases(self) -> None:
        cases = CaseList(self.tested.tool.name, self.tested.cases, self._pane.key_for(TESTER, "save_case"))
        self._pane.ask(
            cases, lambda case: self._load_arguments(lambda: case.arguments, f"the case {case.name}")
        )

    def action_save_case(self) -> None:
        if not (loaded := self.results.loaded):
            return
        pane, run = self._pane, loaded.run
        taken = ", ".join(case.name for case in self.tested.cases)

        def save(name: str) -> None:
            saved = f"Saved the case {name.strip()}. Each new version of {run.name} must pass it."
            pane.act(lambda: pane.workspace.save_case(run, name), lambda _: pane.say(saved, tones.GOOD))

        expects = "give exactly this result" if run.ok else "succeed, where this one failed"
        sent = safe(run.arguments or "(too large to keep)", limit=150)
        about = [labelled("sent", sent, width=6), line(f"On these arguments, a new version must {expects}.")]
        if taken:
            about.append(line((f"A name in use is replaced: {taken}", tones.QUIET)))
        title = f"Save {run.kind} {run.id} as a case"
        prompt = Prompt(title, about=about, placeholder=f"run {run.id}", verb="save")
        pane.ask(prompt, lambda name: save(name.strip() or f"run {run.id}"))

    async def action_compare(self) -> None:
        if not (loaded := self.results.loaded):
            return
        pane, run = self._pane, loaded.run
        if (sent := run.arguments) is None:
            pane.say(f"The arguments of run {run.id} were too large to keep. Run it again.", tones.WARN)
            return

        def compare(version: Version) -> None:
            def done(other: LoadedRun) -> None:
                if self.results.loaded is loaded:
                    self.results.remember(other)
                    self.results.compared = other.run
                    self.results.tabs.select(COMPARE)

            # A rehearsal is compared with a rehearsal, so that comparing never makes anything real.
            call = rehearse if run.kind is RunKind.REHEARSAL else run_or_trial
            self._call(call, version, parse_json(sent, "arguments"), done)
            self.split.show_detail()

        await self.pick_version(f"Compare {run.kind} {run.id} of v{run.number} with", compare, run.number)

    def action_fuzz(self) -> None:
        pane, version, seed = self._pane, self.tested.version, self._fuzz_seed
        progress = RunProgress(version, planned=_FUZZ_RUNS)
        self._fuzz_seed += 1

        def work() -> FuzzResult:
            report = pane.workspace.fuzz(
                version, runs=_FUZZ_RUNS, seed=seed, cancel=progress.cancel, on_progress=progress.count
            )
            return FuzzResult(report, progress.cancel.is_set())

        def done(fuzz_result: FuzzResult) -> None:
            if version.digest == self.tested.version.digest:
                self.results.fuzz_result = fuzz_result

        self.results.tabs.select(FUZZ)
        self._start(progress, work, done)
        self.split.show_detail()

    async def pick_version(
        self, title: str, then: Callable[[Version], object], exclude: int | None = None
    ) -> None:
        tested = self.tested

        def ask(versions: list[Version]) -> None:
            choices = [
                Choice(f"v{one.number}  {one.digest[:8]}", one, self._run_conditions(one))
                for one in reversed(versions)
                if one.number != exclude
            ]
            if not choices:
                edit = self._pane.key_for(SANDBOX, "edit")
                self._pane.say(f"{tested.tool.name} has no other version. {edit} makes one.", tones.WARN)
            elif self._pane.display and self.screen.is_active:
                self._pane.ask(Pick(title, choices), then)

        self._pane.fetch(lambda: self._pane.workspace.versions(tested.tool.name), ask)
        await wait_until(lambda: not self._pane.fetching)

    def _sendable(self) -> bool:
        if fault := self.arguments.json_error():
            self._pane.say(f"Not run: {fault}", tones.BAD)
        return not fault

    def _run(self, call: CallVersion) -> None:
        pane, version = self._pane, self.tested.version

        def done(loaded: LoadedRun) -> None:
            if version.name == self.tested.tool.name:
                self.results.show_run(loaded)
            else:
                pane.say(styled(f"{version.name}: ", verdict(loaded.run)))

        if self.results.tabs.active in (COMPARE, SOURCE, FUZZ):
            self.results.tabs.select(RESULT)
        self._call(call, version, self.arguments.form.value, done)
        if self.split.single and pane.display:
            self.split.show_detail()

    def _call(
        self, call: CallVersion, version: Version, arguments: Any, done: Callable[[LoadedRun], object]
    ) -> None:
        def work() -> LoadedRun:
            workspace = self._pane.workspace
            return load_run(workspace, call(workspace, version, arguments, progress.control()))

        progress = RunProgress(version)
        self._start(progress, work, done)

    def _load_arguments(self, read: Callable[[], Any], what: str) -> None:
        def checked(arguments: Any) -> None:
            if not isinstance(arguments, dict):
                self._pane.say(f"Cannot load {what}: its arguments are not an object.", tones.BAD)
            elif name == self.tested.tool.name:
                self.set_arguments(arguments, what)

        name = self.tested.tool.name
        self._pane.fetch(read, checked)

    def _start(self, progress: RunProgress, work: Callable[[], T], done: Callable[[T], object]) -> None:
        def end(then: Callable[[], object]) -> None:
            self._timer.pause()
            self.results.progress, self.arguments.editor.running = None, False
            then()
            self.results.redraw()

        self.results.progress, self.arguments.editor.running = progress, True
        self.results.redraw()
        self._timer.resume()
        self._pane.act(
            work,
            lambda result: end(lambda: done(result)),
            lambda cause: end(lambda: self._pane.say(cause, tones.BAD)),
        )

    def _show_heading(self) -> None:
        tested, typing = self.tested, self.arguments.typing
        version, waiting = tested.version, tested.tool.waiting
        conditions = (
            self._run_conditions(version),
            tones.GOOD if tested.is_active(version) else tones.WARN,
        )
        title = styled((version.name, tones.STRONG), f" v{version.number}")
        other = (f"v{waiting} waits in Review", tones.WARN) if waiting not in (None, version.number) else None
        about = safe(" ".join(version.proposal.description[:400].split()), tones.QUIET)
        self._heading.show(
            dotted(title, conditions, other), (about, "" if typing else hint_text(self._pane, *_PANE_HINTS))
        )
        self.results.show_hints(typing=typing)
        self.arguments.show_help()

    def _run_conditions(self, version: Version) -> str:
        if not self.tested.is_active(version):
            return f"{self.tested.status_of(version)}, so a run is a trial with no grant"
        if not version.grant:
            return "active, with no grant"
        return (
            f"active, so a run is real. Grant: {grant_text(version.grant, self._pane.services.memory.parent)}"
        )
