"""The Sandbox pane: it opens a version in the tester, or lists the tools to pick from."""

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
from rbforge_screens.common.copying import Copyable
from rbforge_screens.common.forging import forge_in_editor
from rbforge_screens.common.pane import Pane
from rbforge_screens.common.type_ahead import wait_until
from rbforge_screens.sandbox.actions import SANDBOX, TESTER
from rbforge_screens.sandbox.drafts import DraftStore
from rbforge_screens.sandbox.picker import ToolPicker
from rbforge_screens.sandbox.tested_version import LoadedRun, TestedVersion, load_run, read_tested_version
from rbforge_screens.sandbox.tester import ToolTester
from rbforge_widgets import tones
from rbforge_widgets.code import json_text

_DRAFT_SECONDS = 0.5
# These must not act on a form or a run that is still being read.
_WAIT_FOR_READS = ("choose", "run", "rehearse", "force", "save_case", "compare", "reuse", "undo_run")


class _OpenedTool(NamedTuple):
    address: Address
    """The tool, with a number only if one version was asked for."""
    tested: TestedVersion
    form: Form
    lost: str
    loaded: LoadedRun | None


class SandboxPane(Pane):
    ACTIONS = SANDBOX

    def __init__(self) -> None:
        super().__init__()
        self.picker = ToolPicker(self)
        self.tester = ToolTester(self, self._edited)
        self.tester.display = False
        self._drafts = DraftStore()
        self._draft_timer: Timer | None = None
        self._latest_request: object = None
        self._tested_address: Address | None = None

    @property
    def _picking(self) -> bool:
        return self.picker.display

    def compose(self) -> ComposeResult:
        yield from (self.picker, self.tester)

    def on_unmount(self) -> None:
        # The app is closing, so an error could not be shown.
        with suppress(RBForgeError, OSError, sqlite3.Error):
            self._drafts.write(self.workspace)

    def reload(self) -> None:
        if self.picker.tools is None and self._picking:
            self.fetch(lambda: self.workspace.tools(), self._first_listed, lambda _: self._list())
        elif self._picking:
            self._list()
        elif address := self._tested_address:
            self.load("tested", lambda: self._reread(address), lambda read: self._refresh(address, read))

    def open(self, address: Address) -> None:
        self._open(address, typing=True)

    def open_with(self, address: Address, arguments: dict[str, Any]) -> None:
        self._open(address, typing=True, arguments=arguments)

    @property
    def address(self) -> Address | None:
        if self._picking:
            return Address("sandbox", tool.name) if (tool := self.picker.rows.selected) else None
        version, loaded = self.tester.tested.version, self.tester.results.loaded
        if loaded and self.tester.split.in_detail:
            return Address("run", str(loaded.run.id))
        return Address("sandbox", version.name, version.number)

    def state(self) -> Address | None:
        if self._picking:
            return None
        return self.address if self.tester.split.in_detail else self._tested_address

    def restore(self, state: Address | None) -> None:
        if state is None:
            self.action_tools()
        elif state != self.state():
            self._open(state, typing=False)

    def copyables(self) -> Sequence[Copyable]:
        if self._picking:
            return ()
        own = Copyable("the arguments", json_text(self.tester.arguments.form.value), "arguments.json")
        others = self.tester.results.copyables()
        return [*others, own] if self.tester.split.in_detail else [own, *others]

    def filter_changed(self, text: str) -> None:
        self.picker.narrow()

    def _list(self) -> None:
        self.load("tools", lambda: self.workspace.tools(), self.picker.show, self.picker.fail)

    def _first_listed(self, tools: list[Tool]) -> None:
        self.picker.show(tools)
        if len(tools) == 1 and self._latest_request is None:
            self._open(Address("sandbox", tools[0].name), typing=False)

    def _open(self, address: Address, *, typing: bool, arguments: dict[str, Any] | None = None) -> None:
        def arrived(opened: _OpenedTool) -> None:
            if request is self._latest_request:
                self._show(opened, typing=typing)
                if arguments is not None:
                    self.tester.arguments.set_arguments(arguments)

        self._latest_request = request = object()
        self.fetch(lambda: self._read(address), arrived)

    def _read(self, address: Address) -> _OpenedTool:
        loaded = None
        if address.kind == "run":
            if not (address.target.isdecimal() and len(address.target) < 16):
                raise NotFoundError(f"there is no run {address.target}; `rbforge runs list` lists them")
            loaded = load_run(self.workspace, int(address.target))
            address = Address("sandbox", loaded.run.name, loaded.run.number)
        tested = read_tested_version(self.workspace, address.target, address.number)
        if tested.is_active(tested.version):
            address = address._replace(number=None)
        return _OpenedTool(address, tested, *self._drafts.form_for(self.workspace, tested.version), loaded)

    def _reread(self, address: Address) -> TestedVersion | None:
        try:
            return read_tested_version(self.workspace, address.target, address.number)
        except NotFoundError:
            return None

    def _show(self, opened: _OpenedTool, *, typing: bool) -> None:
        tester, self._tested_address = self.tester, opened.address
        tester.show(opened.tested)
        tester.arguments.show(opened.form)
        tester.arguments.editor.view.action_first()
        self._switch_to(tester=True)
        if opened.loaded:
            tester.results.show_run(opened.loaded)
        if opened.lost:
            self.say(opened.lost, tones.WARN)
        if self.display and opened.loaded:
            tester.split.show_detail()
        elif self.display:
            tester.split.show_list()
            if typing:
                tester.arguments.start_typing()
            else:
                tester.arguments.stop_typing()

    def _refresh(self, address: Address, tested: TestedVersion | None) -> None:
        if address != self._tested_address:
            return
        if tested is None:
            self._tested_address = None
            self.action_tools()
            self.say(f"{address.target} has been removed.", tones.WARN)
            return
        before, proposal = self.tester.tested.version, tested.version.proposal
        self.tester.show(tested)
        if before.digest != proposal.digest:
            self.say(f"{proposal.name} is now at v{tested.version.number}, and so is the form.", tones.WARN)
        if before.proposal.schema != proposal.schema:
            draft = self.tester.arguments.form.draft
            self.tester.arguments.show(Form(proposal.schema, draft, proposal.expected_args))

    def _switch_to(self, *, tester: bool) -> None:
        self.tester.display, self.picker.display = tester, not tester
        self.failures.pop("tools" if tester else "tested", None)

    def _edited(self, draft: Draft) -> None:
        def write() -> None:
            self._draft_timer = None
            self.load("drafts", lambda: self._drafts.write(self.workspace), lambda _: None)

        self._drafts.update(self.tester.tested.tool.name, draft)
        self._draft_timer = self._draft_timer or self.set_timer(_DRAFT_SECONDS, write)

    def ready_for(self, verb: str) -> bool:
        return verb not in _WAIT_FOR_READS or not self.fetching

    def offers(self, verb: str) -> bool:
        picking = self._picking
        match verb:
            case "choose" | "filter":
                return picking
            case "tools" | "version" | "copy" | "export":
                return not picking
            case "open":
                return not picking and self.tester.arguments.as_json and not self.tester.split.in_detail
            case "next_tab" | "previous_tab":
                return not picking and self.tester.split.in_detail
            case "zoom":
                return not picking and super().offers(verb)
            case "leave":
                return not picking or bool(self.picker.field.value or self._tested_address)
        return super().offers(verb)

    def why_not(self, verb: str) -> str | None:
        if verb == "run" and self.tester.results.progress:
            return f"a run is under way; {self.key_for(TESTER, 'cancel')} stops it"
        if verb in ("choose", "run", "edit") and self.picker.tools is not None and self.address is None:
            return None if self._latest_request else "no tool is selected"
        return super().why_not(verb)

    def footer_rank(self, verb: str) -> int | None:
        if self._picking:
            return None
        if self.tester.split.in_detail:
            return {"edit": 0, "new": 0, "tools": 0}.get(verb)
        return {"edit": 0, "new": 0, "tools": 0, "leave": 6 if self.tester.arguments.in_box else 0}.get(verb)

    def label_of(self, verb: str) -> str:
        if verb == "leave" and self.tester.arguments.in_box:
            return "leave field"
        return "type" if verb == "open" else ""

    def action_open(self) -> None:
        self.tester.arguments.start_typing()

    def action_leave(self) -> None:
        split = self.tester.split
        if self._picking and self.picker.field.value:
            self.picker.field.value = ""
            self.picker.narrow()
        elif self._picking:
            self._switch_to(tester=True)
            split.show_list()
            self.reload()
        elif self.tester.arguments.in_box:
            self.tester.arguments.stop_typing()
        elif split.zoomed or split.in_detail:
            super().action_leave()
        else:
            self.action_tools()

    async def action_choose(self) -> None:
        if address := self.address:
            self.open(address)
            await wait_until(lambda: not self.fetching)

    async def action_run(self) -> None:
        from_list = self._picking
        if from_list:
            await self.action_choose()
        if self._picking or not await wait_until(lambda: not self.fetching):
            return
        tested = self.tester.tested
        if from_list and tested.is_active(tested.version) and tested.version.grant:
            again = self.key_for(SANDBOX, "run")
            self.say(f"It has a grant, so look at the arguments first. {again} then runs it.", tones.WARN)
        else:
            await self.tester.check_and_run()

    def action_tools(self) -> None:
        self._switch_to(tester=False)
        if self.display:
            self.picker.enter()
        self._list()

    async def action_version(self) -> None:
        await self.tester.pick_version(
            "Test which version?", lambda version: self.open(Address("sandbox", version.name, version.number))
        )

    def action_new(self) -> None:
        self._forge(None)

    def action_edit(self) -> None:
        if not self._picking:
            self._forge(self.tester.tested.version.proposal.fields())
        elif tool := self.picker.rows.selected:
            self.fetch(lambda: self.workspace.newest(tool.name).proposal.fields(), self._forge)

    def _forge(self, fields: dict[str, Any] | None) -> None:
        def forged(result: dict[str, Any]) -> None:
            # Otherwise the coming reload would announce the new version as a change made elsewhere.
            self._tested_address = None
            self._open(Address("sandbox", result["name"], result["version"]), typing=False)

        forge_in_editor(self, fields, forged)
