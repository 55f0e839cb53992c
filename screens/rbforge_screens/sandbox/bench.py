"""One version under test: its arguments beside its results, and the keys that run it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from textual.app import ComposeResult

from rbforge_core.base.addresses import Address
from rbforge_core.base.data import parse_json
from rbforge_core.tools.form import Draft, read_arguments
from rbforge_core.tools.schema import Problem
from rbforge_core.tools.versions.records import Version
from rbforge_screens.common.dialogs import Choice, Pick, Prompt
from rbforge_screens.common.pane import Pane
from rbforge_screens.sandbox.actions import BENCH, FORM, SANDBOX
from rbforge_screens.sandbox.arguments import Arguments
from rbforge_screens.sandbox.dialogs import CaseList, FilePrompt
from rbforge_screens.sandbox.hints import Hint, hint_text
from rbforge_screens.sandbox.jobs import Job
from rbforge_screens.sandbox.pages import verdict
from rbforge_screens.sandbox.results import (
    COMPARE,
    FUZZ,
    RESULT,
    SOURCE,
    Fuzzed,
    Results,
    Shown,
    read_shown,
)
from rbforge_screens.sandbox.subject import Subject, call
from rbforge_screens.sandbox.waiting import Pending
from rbforge_widgets import tones
from rbforge_widgets.line_widget import Bar
from rbforge_widgets.lines import labelled, line
from rbforge_widgets.split import Side, Split
from rbforge_widgets.text import counted, dotted, safe, styled

T = TypeVar("T")

_FUZZ_RUNS = 200
_TICK_SECONDS = 0.1
_ON_A_RUN = ("save_case", "compare")
_NOT_WHILE_RUNNING = ("force", "fuzz", *_ON_A_RUN)
_ELSEWHERE: list[Hint] = [
    (SANDBOX, "tools", "tools"),
    (SANDBOX, "version", "version"),
    (SANDBOX, "edit", "edit"),
    (SANDBOX, "new", "new"),
]


class Bench(Side):
    """It is on screen only once it holds a subject."""

    ACTIONS = BENCH
    DEFAULT_CSS = "Bench > Bar { padding: 0 1; }"

    subject: Subject

    def __init__(self, pane: Pane, pending: Pending, edited: Callable[[Draft], None]) -> None:
        super().__init__()
        self.arguments = Arguments(pane, pending, edited)
        self.results = Results(pane, pending, self.take)
        self.split = Split(self.arguments, self.results, share=0.5, most=80)
        self._pane, self._pending = pane, pending
        self._head = Bar("", "")
        self._fuzz_seed = 0

    def compose(self) -> ComposeResult:
        yield from (self._head, self.split)

    def on_mount(self) -> None:
        self._timer = self.set_interval(_TICK_SECONDS, self.results.tick, pause=True)

    def on_unmount(self) -> None:
        self.action_cancel()

    def on_descendant_focus(self) -> None:
        if self.display:
            self._show_head()

    def hold(self, subject: Subject) -> None:
        self.subject = subject
        self.results.hold(subject)
        self._show_head()

    def take(self, arguments: dict[str, Any] | None, what: str) -> None:
        """Put arguments into the form, and show it."""
        self.arguments.take(arguments)
        self.split.show_list()
        undo = "" if self.arguments.as_json else f" {self._pane.key_for(FORM, 'undo')} undoes that."
        self._pane.say(f"The form now holds {what}.{undo}")

    def offers(self, verb: str) -> bool:
        match verb:
            case "cancel":
                return self.results.job is not None
            case "results":
                return not self.split.in_detail
        return True

    def why_not(self, verb: str) -> str | None:
        if verb in _NOT_WHILE_RUNNING and self.results.job:
            return "a run is under way"
        if verb in _ON_A_RUN and not self.results.history.selected:
            return f"there is no run yet; {self._pane.key_for(SANDBOX, 'run')} makes one"
        return None

    def footer_rank(self, verb: str) -> int | None:
        if self.split.in_detail:
            return {"switch": 0, "cases": 0, "fuzz": 0}.get(verb)
        if not self.arguments.typing:
            return {"cases": 0, "fuzz": 0, "results": 5, "save_case": 13 if self.results.shown else 0}.get(
                verb
            )
        return None

    async def check_and_run(self) -> None:
        """Run, unless the arguments have a problem. Those on screen may be an earlier key's."""
        form = self.arguments.form

        def checked(problems: list[Problem]) -> None:
            if form is not self.arguments.form or form.draft is not draft or self.results.job:
                return
            if not problems:
                self._run()
                return
            self.arguments.flag(problems, go=True)
            if self.split.in_detail:
                self.split.show_list()
            force = self._pane.key_for(BENCH, "force")
            self._pane.say(
                f"Not run: {counted(len(problems), 'problem')}. {force} sends it anyway.", tones.BAD
            )

        if self._sendable():
            draft = form.draft
            self._pending.read(lambda: form.problems(draft), checked)
            await self._pending.finished()

    def action_cancel(self) -> None:
        if self.results.job:
            self.results.job.cancel.set()

    async def action_force(self) -> None:
        if await self._pending.finished() and self._sendable():
            self._run()

    def action_switch(self) -> None:
        self.split.show_list()
        self.arguments.switch()

    def action_results(self) -> None:
        self.split.show_detail()

    def action_source(self) -> None:
        self.results.tabs.select(SOURCE)
        self.split.show_detail()

    def action_grant(self) -> None:
        run = self.results.shown.run if self.results.shown else None
        number = run.number if run and run.missing else self.subject.version.number
        self._pane.shell.go(Address("review", self.subject.tool.name, number))

    def action_reset(self) -> None:
        self.take(None, "what it began with")

    def action_sample(self) -> None:
        version = self.subject.version
        self._take_from(lambda: self._pane.workspace.sample_arguments(version), "example arguments")

    def action_load_all(self) -> None:
        def read(path: Path) -> None:
            self._take_from(lambda: read_arguments(path), path.name)

        about = "A JSON or YAML file that holds one object, with a key for each argument."
        self._pane.ask(FilePrompt("Load all the arguments from a file", about), read)

    def action_cases(self) -> None:
        cases = CaseList(self.subject.tool.name, self.subject.cases, self._pane.key_for(BENCH, "save_case"))
        self._pane.ask(cases, lambda case: self._take_from(lambda: case.arguments, f"the case {case.name}"))

    async def action_save_case(self) -> None:
        if not (shown := await self._settled_run()):
            return
        pane, run = self._pane, shown.run
        taken = ", ".join(case.name for case in self.subject.cases)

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
        if not (shown := await self._settled_run()):
            return
        pane, run = self._pane, shown.run
        if (sent := run.arguments) is None:
            pane.say(f"The arguments of run {run.id} were too large to keep. Run it again.", tones.WARN)
            return

        def compare(version: Version) -> None:
            def work() -> Shown:
                return Shown(
                    call(pane.workspace, version, parse_json(sent, "arguments"), job.control()), version
                )

            def done(other: Shown) -> None:
                if self.results.shown is shown:
                    self.results.keep(other)
                    self.results.compared = other.run
                    self.results.tabs.select(COMPARE)

            self._start(job := Job(f"{version.name} v{version.number}"), work, done)
            self.split.show_detail()

        await self.pick_version(f"Compare {run.kind} {run.id} of v{run.number} with", compare, run.number)

    def action_fuzz(self) -> None:
        pane, version, seed = self._pane, self.subject.version, self._fuzz_seed
        job = Job(f"{version.name} v{version.number}", planned=_FUZZ_RUNS)
        self._fuzz_seed += 1

        def work() -> Fuzzed:
            report = pane.workspace.fuzz(
                version, runs=_FUZZ_RUNS, seed=seed, cancel=job.cancel, on_progress=job.count
            )
            return Fuzzed(report, job.cancel.is_set())

        def done(fuzzed: Fuzzed) -> None:
            if version.digest == self.subject.version.digest:
                self.results.fuzzed = fuzzed

        self.results.tabs.select(FUZZ)
        self._start(job, work, done)
        self.split.show_detail()

    async def pick_version(
        self, title: str, then: Callable[[Version], object], but: int | None = None
    ) -> None:
        subject = self.subject

        def offer(versions: list[Version]) -> None:
            choices = [
                Choice(f"v{one.number}  {one.digest[:8]}", one, _terms(subject, one))
                for one in reversed(versions)
                if one.number != but
            ]
            if not choices:
                edit = self._pane.key_for(SANDBOX, "edit")
                self._pane.say(f"{subject.tool.name} has no other version. {edit} makes one.", tones.WARN)
            elif self._pane.display and self.screen.is_active:
                self._pane.ask(Pick(title, choices), then)

        self._pending.read(lambda: self._pane.workspace.versions(subject.tool.name), offer)
        await self._pending.finished()

    def _sendable(self) -> bool:
        if fault := self.arguments.unsendable():
            self._pane.say(f"Not run: {fault}", tones.BAD)
        return not fault

    def _run(self) -> None:
        pane, version, value = self._pane, self.subject.version, self.arguments.form.value
        job = Job(f"{version.name} v{version.number}")

        def done(shown: Shown) -> None:
            if version.name == self.subject.tool.name:
                self.results.show_run(shown)
            else:
                pane.say(styled(f"{version.name}: ", verdict(shown.run)))

        if self.results.tabs.active in (COMPARE, SOURCE, FUZZ):
            self.results.tabs.select(RESULT)
        self._start(job, lambda: read_shown(pane, call(pane.workspace, version, value, job.control())), done)
        if self.split.single and pane.display:
            self.split.show_detail()

    async def _settled_run(self) -> Shown | None:
        """The run on screen, once the history's selection has been read."""
        return self.results.shown if await self._pending.finished() else None

    def _take_from(self, read: Callable[[], Any], what: str) -> None:
        def checked(arguments: Any) -> None:
            if not isinstance(arguments, dict):
                self._pane.say(f"Cannot load {what}: its arguments are not an object.", tones.BAD)
            elif name == self.subject.tool.name:
                self.take(arguments, what)

        name = self.subject.tool.name
        self._pending.read(read, checked)

    def _start(self, job: Job, work: Callable[[], T], done: Callable[[T], object]) -> None:
        def end(then: Callable[[], object]) -> None:
            self._timer.pause()
            self.results.job, self.arguments.fields.running = None, False
            then()
            self.results.redraw()

        self.results.job, self.arguments.fields.running = job, True
        self.results.redraw()
        self._timer.resume()
        self._pane.act(
            work,
            lambda result: end(lambda: done(result)),
            lambda cause: end(lambda: self._pane.say(cause, tones.BAD)),
        )

    def _show_head(self) -> None:
        subject, typing = self.subject, self.arguments.typing
        version, waiting = subject.version, subject.tool.waiting
        terms = (_terms(subject, version), tones.GOOD if subject.is_active(version) else tones.WARN)
        title = styled((version.name, tones.STRONG), f" v{version.number}")
        other = (f"v{waiting} waits in Review", tones.WARN) if waiting not in (None, version.number) else None
        about = safe(" ".join(version.proposal.description[:400].split()), tones.QUIET)
        self._head.show(
            dotted(title, terms, other), (about, "" if typing else hint_text(self._pane, *_ELSEWHERE))
        )
        self.results.show_hints(typing=typing)
        self.arguments.show_help()


def _terms(subject: Subject, version: Version) -> str:
    if subject.is_active(version):
        return f"active, grant: {version.grant or 'none'}"
    return f"{subject.standing(version)}: trial only, no grant"
