"""The Sandbox pane: which version is under test, and how it came to be."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from textual.app import ComposeResult
from textual.timer import Timer

from rbforge_core.base.addresses import Address
from rbforge_core.base.errors import NotFoundError, RBForgeError
from rbforge_core.tools.form import Draft, Form
from rbforge_core.tools.versions.records import Tool
from rbforge_screens.common.clips import Copyable
from rbforge_screens.common.pane import Pane
from rbforge_screens.sandbox.actions import SANDBOX
from rbforge_screens.sandbox.bench import Bench
from rbforge_screens.sandbox.picker import Picker
from rbforge_screens.sandbox.results import Shown, read_shown
from rbforge_screens.sandbox.subject import Drafts, Subject, read_subject
from rbforge_screens.sandbox.waiting import Pending
from rbforge_widgets import tones
from rbforge_widgets.code import json_text

_DRAFT_SECONDS = 0.5


class _Opened(NamedTuple):
    address: Address
    """The tool, with a number only if one version was asked for."""
    subject: Subject
    form: Form
    lost: str
    shown: Shown | None


class SandboxPane(Pane):
    ACTIONS = SANDBOX

    def __init__(self) -> None:
        super().__init__()
        self._pending = Pending(self)
        self.picker = Picker(self)
        self.bench = Bench(self, self._pending, self._edited)
        self.bench.display = False
        self._picking = True
        self._drafts = Drafts()
        self._draft_timer: Timer | None = None
        self._asked: object = None
        self._on_bench: Address | None = None

    def compose(self) -> ComposeResult:
        yield from (self.picker, self.bench)

    def on_unmount(self) -> None:
        # There is no screen left to report to.
        with suppress(RBForgeError, OSError, sqlite3.Error):
            self._drafts.write(self.workspace)

    # What is shown.

    def reload(self) -> None:
        if self.picker.tools is None and self._picking:
            self._pending.read(lambda: self.workspace.tools(), self._first_listed, self._list)
        elif self._picking:
            self._list()
        elif address := self._on_bench:
            self.load("subject", lambda: self._reread(address), lambda read: self._refresh(address, read))

    def open(self, address: Address) -> None:
        self._open(address, typing=True)

    def open_with(self, address: Address, arguments: dict[str, Any]) -> None:
        self._open(address, typing=True, arguments=arguments)

    @property
    def address(self) -> Address | None:
        if self._picking:
            return Address("sandbox", tool.name) if (tool := self.picker.rows.selected) else None
        version, shown = self.bench.subject.version, self.bench.results.shown
        if shown and self.bench.split.in_detail:
            return Address("run", str(shown.run.id))
        return Address("sandbox", version.name, version.number)

    def state(self) -> Address | None:
        if self._picking:
            return None
        return self.address if self.bench.split.in_detail else self._on_bench

    def restore(self, state: Address | None) -> None:
        if state is None:
            self.action_tools()
        elif state != self.state():
            self._open(state, typing=False)

    def copyables(self) -> Sequence[Copyable]:
        if self._picking:
            return ()
        own = Copyable("the arguments", json_text(self.bench.arguments.form.value), "arguments.json")
        others = self.bench.results.copyables()
        return [*others, own] if self.bench.split.in_detail else [own, *others]

    def filter_changed(self, text: str) -> None:
        self.picker.narrow()

    def _list(self) -> None:
        self.load("tools", lambda: self.workspace.tools(), self.picker.hold, self.picker.fail)

    def _first_listed(self, tools: list[Tool]) -> None:
        self.picker.hold(tools)
        if len(tools) == 1 and self._asked is None:
            self._open(Address("sandbox", tools[0].name), typing=False)

    def _open(self, address: Address, *, typing: bool, arguments: dict[str, Any] | None = None) -> None:
        def arrived(opened: _Opened) -> None:
            if asked is self._asked:
                self._show(opened, typing=typing)
                if arguments is not None:
                    self.bench.arguments.take(arguments)

        self._asked = asked = object()
        self._pending.read(lambda: self._read(address), arrived)

    def _read(self, address: Address) -> _Opened:
        shown = None
        if address.kind == "run":
            if not (address.target.isdecimal() and len(address.target) < 16):
                raise NotFoundError(f"there is no run {address.target}")
            shown = read_shown(self, int(address.target))
            address = Address("sandbox", shown.run.name, shown.run.number)
        subject = read_subject(self.workspace, address.target, address.number)
        if subject.is_active(subject.version):
            address = address._replace(number=None)
        return _Opened(address, subject, *self._drafts.form_for(self.workspace, subject.version), shown)

    def _reread(self, address: Address) -> Subject | None:
        try:
            return read_subject(self.workspace, address.target, address.number)
        except NotFoundError:
            return None

    def _show(self, opened: _Opened, *, typing: bool) -> None:
        bench, self._on_bench = self.bench, opened.address
        bench.hold(opened.subject)
        bench.arguments.hold(opened.form)
        bench.arguments.fields.view.action_first()
        self._turn_to(bench=True)
        if opened.shown:
            bench.results.show_run(opened.shown)
        if opened.lost:
            self.say(opened.lost, tones.WARN)
        if self.display and opened.shown:
            bench.split.show_detail()
        elif self.display:
            bench.split.show_list()
            bench.arguments.start_typing() if typing else bench.arguments.stop_typing()

    def _refresh(self, address: Address, subject: Subject | None) -> None:
        if address != self._on_bench:
            return
        if subject is None:
            self._on_bench = None
            self.action_tools()
            self.say(f"{address.target} has been removed.", tones.WARN)
            return
        before, proposal = self.bench.subject.version, subject.version.proposal
        self.bench.hold(subject)
        if before.digest != proposal.digest:
            self.say(f"{proposal.name} is now at v{subject.version.number}, and so is the form.", tones.WARN)
        if before.proposal.schema != proposal.schema:
            draft = self.bench.arguments.form.draft
            self.bench.arguments.hold(Form(proposal.schema, draft, proposal.expected_args))

    def _turn_to(self, *, bench: bool) -> None:
        self.bench.display, self.picker.display = bench, not bench
        self._picking = not bench
        self.failures.pop("tools" if bench else "subject", None)

    def _edited(self, draft: Draft) -> None:
        def write() -> None:
            self._draft_timer = None
            self.load("drafts", lambda: self._drafts.write(self.workspace), lambda _: None)

        self._drafts.note(self.bench.subject.tool.name, draft)
        self._draft_timer = self._draft_timer or self.set_timer(_DRAFT_SECONDS, write)

    # Keys.

    def offers(self, verb: str) -> bool:
        picking = self._picking
        match verb:
            case "choose" | "filter":
                return picking
            case "tools" | "version" | "copy" | "export":
                return not picking
            case "open":
                return not picking and self.bench.arguments.as_json and not self.bench.split.in_detail
            case "next_tab" | "previous_tab":
                return not picking and self.bench.split.in_detail
            case "zoom":
                return not picking and super().offers(verb)
            case "leave":
                return not picking or bool(self.picker.field.value or self._on_bench)
        return super().offers(verb)

    def why_not(self, verb: str) -> str | None:
        if verb == "run" and self.bench.results.job:
            return "a run is under way"
        if verb in ("choose", "run", "edit") and self.picker.tools is not None and self.address is None:
            return None if self._asked else "no tool is selected"
        return super().why_not(verb)

    def footer_rank(self, verb: str) -> int | None:
        if self._picking:
            return None
        if self.bench.split.in_detail:
            return {"edit": 0, "new": 0, "tools": 0}.get(verb)
        return {"edit": 0, "new": 0, "tools": 0, "leave": 6 if self.bench.arguments.in_box else 0}.get(verb)

    def label_of(self, verb: str) -> str:
        if verb == "leave" and self.bench.arguments.in_box:
            return "leave field"
        return "type" if verb == "open" else ""

    def action_open(self) -> None:
        self.bench.arguments.start_typing()

    def action_leave(self) -> None:
        split = self.bench.split
        if self._picking and self.picker.field.value:
            self.picker.field.value = ""
            self.picker.narrow()
        elif self._picking:
            self._turn_to(bench=True)
            split.show_list()
            self.reload()
        elif self.bench.arguments.in_box:
            self.bench.arguments.stop_typing()
        elif split.zoomed or split.in_detail:
            super().action_leave()
        else:
            self.action_tools()

    async def action_choose(self) -> None:
        await self._opened()

    async def _opened(self) -> bool:
        """Wait until a form is on screen. From the list, it is the selected tool's."""
        ready = await self._pending.finished()
        if ready and self._picking and (address := self.address):
            self.open(address)
            ready = await self._pending.finished()
        return ready and not self._picking

    async def action_run(self) -> None:
        unseen = self._picking
        if not await self._opened():
            return
        subject = self.bench.subject
        if unseen and subject.is_active(subject.version) and subject.version.grant:
            again = self.key_for(SANDBOX, "run")
            self.say(f"It has a grant, so look at the arguments first. {again} then runs it.", tones.WARN)
        else:
            await self.bench.check_and_run()

    def action_tools(self) -> None:
        self._turn_to(bench=False)
        if self.display:
            self.picker.enter()
        self._list()

    async def action_version(self) -> None:
        await self.bench.pick_version(
            "Test which version?", lambda version: self.open(Address("sandbox", version.name, version.number))
        )

    def action_new(self) -> None:
        self._forge(None)

    def action_edit(self) -> None:
        if not self._picking:
            self._forge(self.bench.subject.version.proposal.fields())
        elif tool := self.picker.rows.selected:
            self.fetch(lambda: self.workspace.newest(tool.name).proposal.fields(), self._forge)

    def _forge(self, fields: dict[str, Any] | None) -> None:
        from rbforge_screens.common.forging import forge_in_editor

        def forged(result: dict[str, Any]) -> None:
            # A change to the workspace is about to be noticed, and is no news here.
            self._on_bench = None
            self._open(Address("sandbox", result["name"], result["version"]), typing=False)

        forge_in_editor(self, fields, forged)
