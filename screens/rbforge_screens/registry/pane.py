"""The Registry pane: it ties the list of tools to the selected tool's detail, and runs the actions."""

import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partialmethod
from typing import Any, NamedTuple

from textual.app import ComposeResult, SuspendNotSupported

from rbforge_core.base.addresses import Address
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.versions.records import State
from rbforge_screens.common.actions import PANE
from rbforge_screens.common.copying import Copyable
from rbforge_screens.common.dialogs import Prompt, TextDialog
from rbforge_screens.common.forging import forge_in_editor
from rbforge_screens.common.pane import Pane
from rbforge_screens.common.undoing import undo_run
from rbforge_screens.registry import decisions, listing
from rbforge_screens.registry.actions import REGISTRY
from rbforge_screens.registry.detail import RUNS, VERSIONS, DetailQuery, ToolDetail
from rbforge_screens.registry.health import health_lines
from rbforge_screens.registry.tool_list import SearchResult, ToolList
from rbforge_widgets import tones
from rbforge_widgets.lines import line
from rbforge_widgets.rows import ListPlace, RowList
from rbforge_widgets.split import Split
from rbforge_widgets.text import safe
from rbforge_widgets.viewer import TextPlace

# rbmem reads the whole file, so wait for a burst of writes to end before calling it again.
_RBMEM_DELAY_SECONDS = 0.4
_AGES_SECONDS = 30
_ON_A_TOOL = ("open", "test", "review", "revoke", "remove", "edit", "rollback", "next_mark", "previous_mark")
_NOT_ADMITTED = (State.QUEUED, State.FAILED, State.REJECTED, State.REVOKED)


class _RegistryState(NamedTuple):
    filter: str
    search: SearchResult | None
    row: ListPlace
    query: DetailQuery | None
    scroll: TextPlace
    in_detail: bool


class RegistryPane(Pane):
    ACTIONS = REGISTRY

    def __init__(self) -> None:
        super().__init__()
        self.list, self.detail = ToolList(self._key), ToolDetail(self)
        self.split = Split(self.list, self.detail, share=0.42, most=76)
        self._rbmem_stamp = ""
        self._rbmem_due = False
        self._opening: Address | None = None

    def compose(self) -> ComposeResult:
        yield self.split

    def on_mount(self) -> None:
        self.set_interval(_AGES_SECONDS, self._renew_ages)

    def reload(self) -> None:
        self.load("tools", lambda: listing.read_listing(self.workspace), self._tools_read, self._unreadable)

    def filter_changed(self, text: str) -> None:
        self.list.show_rows()
        self._arrange()

    def open(self, address: Address) -> None:
        # The tool may be newer than the list.
        self._opening = address
        self.reload()

    @property
    def address(self) -> Address | None:
        if not (tool := self.list.rows.selected):
            return None
        query = self.detail.requested
        return Address("tool", tool.name, (query and query.number) or tool.number)

    def state(self) -> _RegistryState:
        tools, detail = self.list, self.detail
        return _RegistryState(
            tools.field.value,
            tools.search,
            tools.rows.place,
            detail.requested,
            detail.view.place,
            self.split.in_detail,
        )

    def restore(self, state: _RegistryState) -> None:
        self.list.narrow(state.filter, state.search)
        self.list.rows.restore(state.row)
        if state.query and state.query.name == self.list.rows.place.key:
            self.detail.restore(state.query, state.scroll)
        self.split.show_side(in_detail=state.in_detail)

    def copyables(self) -> Sequence[Copyable]:
        return self.detail.copyables()

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        if event.rows is self.list.rows and (query := self._selected_query()) != self.detail.requested:
            self.detail.request(query)

    def on_tabs_changed(self) -> None:
        if (query := self.detail.requested) and query.tab != self.detail.tabs.active:
            self.detail.request(replace(query, tab=self.detail.tabs.active))
            if self.split.in_detail:
                self.detail.enter()

    def ready_for(self, verb: str) -> bool:
        # Otherwise the key could act on a run of the tool that was selected before.
        return verb != "undo_run" or self.detail.is_current

    def offers(self, verb: str) -> bool:
        tab = self.detail.tabs.active if self.split.in_detail else None
        match verb:
            case "open_run" | "diffs" | "undo_run":
                return tab == RUNS
            case "compare":
                return tab == VERSIONS
            case "demo":
                return self.list.has_no_tools
            case "leave" if self.list.search:
                return True
        if self.list.has_no_tools and verb in (*_ON_A_TOOL, "links", "filter", "search", "copy"):
            return False
        return super().offers(verb)

    def footer_rank(self, verb: str) -> int | None:
        if self.list.has_no_tools:
            return {"forge": 2, "demo": 3}.get(verb)
        if self.offers("compare"):
            return {"rollback": 3, "test": 0, "revoke": 0, "links": 0, "next_mark": 7, "leave": 1}.get(verb)
        if self.offers("open_run") and verb in ("revoke", "review", "links"):
            return 0
        if verb == "leave":
            return 1
        return super().footer_rank(verb)

    def why_not(self, verb: str) -> str | None:
        tool = self.list.rows.selected
        if verb in _ON_A_TOOL and not tool:
            return "no tool is selected"
        if verb == "revoke" and tool and tool.state in _NOT_ADMITTED:
            return f"it is {tool.state}, so it cannot run anyway; {self._key('review')} opens it in Review"
        if verb == "rollback":
            info = self.detail.info
            target = decisions.rollback_target(info) if info else "it is still being read"
            return target if isinstance(target, str) else None
        if verb in ("open_run", "diffs", "undo_run") and not self.detail.runs.selected:
            return f"it has no runs yet; {self._key('test')} tests it"
        if verb in ("search", "health") and (found := self.list.listing) and not found.stamp:
            return f"{found.path.name} does not exist"
        return super().why_not(verb)

    def action_leave(self) -> None:
        if super().offers("leave"):
            super().action_leave()
        else:
            self.list.narrow(self.list.field.value, None)

    def action_open_run(self) -> None:
        if run := self.detail.runs.selected:
            self.services.go(Address("run", str(run.id)))

    async def action_undo_run(self) -> None:
        def show(undo: Run) -> None:
            if (query := self.detail.requested) and query.name == undo.name:
                self.detail.request(replace(query, run_id=undo.id))

        if run := self.detail.runs.selected:
            await undo_run(self, run, show)

    def action_diffs(self) -> None:
        if query := self.detail.requested:
            self.detail.request(replace(query, diffs=not query.diffs))

    def action_compare(self) -> None:
        if (query := self.detail.requested) and (version := self.detail.versions.selected):
            self.detail.request(replace(query, base=None if query.base == version.number else version.number))

    def action_test(self) -> None:
        if address := self.address:
            self.services.go(address._replace(kind="sandbox"))

    def action_review(self) -> None:
        if (tool := self.list.rows.selected) and (query := self.detail.requested):
            self.services.go(Address("review", tool.name, query.number or tool.waiting or tool.number))

    def action_revoke(self) -> None:
        if tool := self.list.rows.selected:
            decisions.revoke(self, tool)

    def action_rollback(self) -> None:
        if (info := self.detail.info) and not isinstance(target := decisions.rollback_target(info), str):
            decisions.rollback(self, info.tool, target)

    def action_remove(self) -> None:
        if tool := self.list.rows.selected:
            decisions.remove(self, tool)

    def action_edit(self) -> None:
        if address := self.address:
            self.fetch(
                lambda: self.workspace.version(address.target, address.number).proposal.fields(), self._forge
            )

    def action_forge(self) -> None:
        self._forge(None)

    def action_demo(self) -> None:
        try:
            with self.app.suspend():
                # -P keeps the workspace off the import path.
                failed = subprocess.call([sys.executable, "-P", "-m", "rbforge_tui", "demo"])
        except SuspendNotSupported:
            failed = True
        if failed:
            self.say("The demo did not run here. Try `rbforge demo` in a shell.", tones.BAD)

    def action_search(self) -> None:
        def ranked(result: SearchResult) -> None:
            self.list.narrow("", result)
            self._arrange()
            self.list.rows.select_index(0)
            self.say("")

        def search(text: str) -> None:
            self.split.show_list()
            self.say("Asking rbmem…")
            self.fetch(lambda: SearchResult(text, self.workspace.search(text)), ranked)

        about = [line(("rbmem ranks the tools by all that their records hold.", tones.QUIET))]
        prompt = Prompt(
            "Search",
            self.list.field.value,
            about=about,
            verb="search",
            check=lambda text: None if text.strip() else "Type a few words.",
        )
        self.ask(prompt, search)

    def action_health(self) -> None:
        reader = TextDialog("Health", [line(("Checking…", tones.QUIET))])
        self.app.push_screen(reader)
        self.fetch(
            lambda: health_lines(self.workspace.doctor()),
            reader.view.show,
            lambda cause: reader.view.show([line((cause, tones.BAD))]),
        )

    def _go_to_mark(self, step: int) -> None:
        if not self.detail.view.next_mark(step):
            self.say("This tab shows no change and no hidden character.")

    action_next_mark = partialmethod(_go_to_mark, 1)
    action_previous_mark = partialmethod(_go_to_mark, -1)

    def _forge(self, fields: dict[str, Any] | None) -> None:
        forge_in_editor(
            self, fields, lambda result: self.open(Address("tool", result["name"], result["version"]))
        )

    def _selected_query(self) -> DetailQuery | None:
        """The current request if it is for the selected tool, else a new one."""
        tool, query = self.list.rows.selected, self.detail.requested
        if tool and query and tool.name == query.name:
            return query
        return DetailQuery(tool.name, self.detail.tabs.active) if tool else None

    def _renew_ages(self) -> None:
        if self.display:
            self.detail.request(self.detail.requested)

    def _arrange(self) -> None:
        if self.list.listing:
            self.split.set_alone(self.list.has_no_tools)
            if not self.list.rows.items and self.split.in_detail:
                self.split.show_list()

    def _tools_read(self, found: listing.ToolListing) -> None:
        self.list.show(found)
        self._arrange()
        if self._opening:
            self._select(self._opening, found)
        self.detail.request(self._selected_query())
        if found.stamp != self._rbmem_stamp and not self._rbmem_due:
            self._rbmem_due = True
            self.set_timer(_RBMEM_DELAY_SECONDS, self._ask_rbmem)

    def _select(self, address: Address, found: listing.ToolListing) -> None:
        self._opening = None
        if all(tool.name != address.target for tool in found.tools):
            self.say(f"There is no tool named {address.target} in {found.path.name}.", tones.WARN)
            return
        if not self.list.rows.select(address.target):
            self.list.narrow("", None)
            self.list.rows.select(address.target)
        self.detail.requested = DetailQuery(address.target, self.detail.tabs.active, address.number)
        self.split.show_detail()

    def _unreadable(self, cause: str) -> None:
        if not self.list.rows.items:
            self.list.rows.show((), empty=listing.unreadable(cause, self._key))
            self.split.set_alone(True)

    def _ask_rbmem(self) -> None:
        self._rbmem_due = False
        self._rbmem_stamp = self.list.listing.stamp if self.list.listing else ""
        if self._rbmem_stamp:
            self.load(
                "health",
                lambda: self.workspace.rbmem.doctor(self.workspace.path),
                lambda report: self.list.show_health(listing.health_row(report)),
                lambda _cause: self.list.show_health(safe("rbmem failed", tones.ALARM)),
            )
            self.detail.read_graph()

    def _key(self, verb: str) -> str:
        return self.key_for(PANE if verb in ("leave", "retry") else REGISTRY, verb)
