"""The reading half of the Registry: the list, its filter and the selected tool's detail, kept live."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from textual.app import ComposeResult

from rbforge_core.base.addresses import Address
from rbforge_core.tools.versions.records import Tool
from rbforge_screens.common.actions import PANE
from rbforge_screens.common.clips import Copyable
from rbforge_screens.common.dialogs import ShortText
from rbforge_screens.common.pane import Pane
from rbforge_screens.registry import listing, pages
from rbforge_screens.registry.actions import REGISTRY
from rbforge_screens.registry.detail import OVERVIEW, Detail, Page, Wanted, read_page
from rbforge_screens.registry.filtering import matching
from rbforge_widgets import tones
from rbforge_widgets.field import FilterField
from rbforge_widgets.line_widget import Bar
from rbforge_widgets.lines import line
from rbforge_widgets.rows import ListPlace, RowList
from rbforge_widgets.split import Side, Split
from rbforge_widgets.text import Text, counted, safe, styled
from rbforge_widgets.viewer import TextPlace

if TYPE_CHECKING:
    from rbforge_core.tools.versions.lookups import Neighbour

# rbmem reads the whole file, so a burst of writes is left to pass before it is asked again.
_RBMEM_DELAY = 0.4
_AGES_SECONDS = 30


class Ranking(NamedTuple):
    """What a ranked search found."""

    text: str
    names: Sequence[str]


class _State(NamedTuple):
    filter: str
    ranking: Ranking | None
    row: ListPlace
    wanted: Wanted | None
    scroll: TextPlace
    in_detail: bool


class Browser(Pane):
    DEFAULT_CSS = "Browser #health { padding: 0 1; } Browser FilterField { padding-right: 2; }"

    def __init__(self) -> None:
        super().__init__()
        self.field = FilterField("name, cat:shell, state:changed")
        self.rows: RowList[Tool] = RowList(
            listing.COLUMNS, listing.cells, key=lambda t: t.name, sign=listing.sign
        )
        self.rows.show((), empty=[line(("Reading…", tones.QUIET))])
        self.detail = Detail()
        self.listing: listing.Listing | None = None
        self.ranking: Ranking | None = None
        self.wanted: Wanted | None = None
        self._trouble, self._health = ShortText(), Bar(id="health")
        self._trouble.can_focus = False
        self.split = Split(
            Side(self.field, self._trouble, self.rows, self._health), self.detail, share=0.42, most=76
        )
        self._neighbours: dict[str, list[Neighbour]] | None = None
        self._rbmem_stamp = ""
        self._rbmem_due = False
        self._opening: Address | None = None
        self._return_to: TextPlace | None = None

    def compose(self) -> ComposeResult:
        yield self.split

    def on_mount(self) -> None:
        self.set_interval(_AGES_SECONDS, self._renew_ages)

    def reload(self) -> None:
        self.load("tools", lambda: listing.read_listing(self.workspace), self._listed, self._unreadable)

    def filter_changed(self, text: str) -> None:
        self.show_rows()

    def open(self, address: Address) -> None:
        # The tool may be newer than the list.
        self._opening = address
        self.reload()

    @property
    def address(self) -> Address | None:
        if not (tool := self.rows.selected):
            return None
        return Address("tool", tool.name, (self.wanted and self.wanted.number) or tool.number)

    def state(self) -> _State:
        view, rows = self.detail.view, self.rows
        return _State(
            self.field.value, self.ranking, rows.place, self.wanted, view.place, self.split.in_detail
        )

    def restore(self, state: _State) -> None:
        self.field.value, self.ranking = state.filter, state.ranking
        self.show_rows()
        self.rows.restore(state.row)
        if state.wanted and state.wanted.name == self.rows.place.key:
            self.detail.tabs.select(state.wanted.tab)
            self._return_to = state.scroll
            self.want(state.wanted)
        self.split.show_detail() if state.in_detail else self.split.show_list()

    def copyables(self) -> Sequence[Copyable]:
        return self.detail.copyables()

    def show_rows(self) -> None:
        if not self.listing:
            return
        tools = every = self.listing.tools
        if self.ranking:
            by_name = {tool.name: tool for tool in tools}
            tools = [by_name[name] for name in self.ranking.names if name in by_name]
        tools = matching(tools, self.field.value)
        empty = (
            listing.no_matches(len(every), self._key) if every else listing.no_tools(self.listing, self._key)
        )
        self.rows.show(tools, empty=empty)
        count = counted(len(every), "tool") if tools is every else f"{len(tools):,} of {len(every):,}"
        ranked = (
            styled("best for ", safe(self.ranking.text, tones.ACCENT, limit=20), ": ") if self.ranking else ""
        )
        self.field.note(styled(ranked, count))
        self.split.set_alone(not every)
        if not tools and self.split.in_detail:
            self.split.show_list()

    def want(self, wanted: Wanted | None) -> None:
        self.wanted = wanted
        self.detail.show_parts()
        if wanted:
            self.detail.follow(wanted)
            self.load("page", lambda: read_page(self.workspace, wanted), self._paged)
        else:
            self.failures.pop("page", None)
            self.detail.show(None)

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        if event.rows is self.rows:
            self._follow_selection()
        elif event.by_user and self.wanted and (chosen := event.rows.selected):
            is_run = event.rows is self.detail.runs
            self.want(
                replace(self.wanted, run_id=chosen.id)
                if is_run
                else replace(self.wanted, number=chosen.number)
            )

    def on_tabs_changed(self) -> None:
        if self.wanted and self.wanted.tab != self.detail.tabs.active:
            self.want(replace(self.wanted, tab=self.detail.tabs.active))
            if self.split.in_detail:
                self.detail.enter()

    def _renew_ages(self) -> None:
        if self.display:
            self.want(self.wanted)

    def _follow_selection(self, *, again: bool = False) -> None:
        tool = self.rows.selected
        if not (tool and self.wanted and tool.name == self.wanted.name):
            self.want(Wanted(tool.name, self.detail.tabs.active) if tool else None)
        elif again:
            self.want(self.wanted)

    def _listed(self, found: listing.Listing) -> None:
        self.listing = found
        self._trouble.show(listing.trouble(found))
        self.show_rows()
        if self._opening:
            self._open(self._opening, found)
        self._follow_selection(again=True)
        if found.stamp != self._rbmem_stamp and not self._rbmem_due:
            self._rbmem_due = True
            self.set_timer(_RBMEM_DELAY, self._ask_rbmem)

    def _open(self, address: Address, found: listing.Listing) -> None:
        self._opening = None
        if all(tool.name != address.target for tool in found.tools):
            self.say(f"There is no tool named {address.target} in {found.path.name}.", tones.WARN)
            return
        if not self.rows.select(address.target):
            self.field.value, self.ranking = "", None
            self.show_rows()
            self.rows.select(address.target)
        self.wanted = Wanted(address.target, self.detail.tabs.active, address.number)
        self.split.show_detail()

    def _unreadable(self, cause: str) -> None:
        if not self.rows.items:
            self.rows.show((), empty=listing.unreadable(cause, self._key))
            self.split.set_alone(True)

    def _paged(self, page: Page | None) -> None:
        if not self.wanted:
            return
        current = page is not None and page.wanted == self.wanted
        place, self._return_to = (self._return_to, None) if current else (None, self._return_to)
        graph = page and page.wanted.tab == OVERVIEW and pages.graph(self._relations(page.wanted.name))
        self.detail.show(page, graph or (), place)
        if page and current and self.wanted.number not in (None, page.dossier.version.number):
            self.say(f"{self.wanted.name} has no version {self.wanted.number}.", tones.WARN)
            self.wanted = replace(self.wanted, number=None)
        self.detail.follow(self.wanted)

    def _relations(self, name: str) -> "Sequence[Neighbour] | str":
        if self._neighbours is not None:
            return self._neighbours.get(name, ())
        return "rbmem did not answer." if "graph" in self.failures else "Asking rbmem…"

    def _ask_rbmem(self) -> None:
        def healthy(report: dict[str, Any]) -> None:
            self._show_health(listing.health_row(report))

        def related(neighbours: "dict[str, list[Neighbour]]") -> None:
            self._neighbours = neighbours
            self._paged(self.detail.page)

        self._rbmem_due = False
        self._rbmem_stamp = self.listing.stamp if self.listing else ""
        if self._rbmem_stamp:
            unwell = safe("rbmem failed", tones.ALARM)
            self.load(
                "health",
                lambda: self.workspace.rbmem.doctor(self.workspace.path),
                healthy,
                lambda _cause: self._show_health(unwell),
            )
            self.load(
                "graph", lambda: self.workspace.neighbours(), related, lambda _: self._paged(self.detail.page)
            )

    def _show_health(self, summary: Text) -> None:
        self._health.show((summary, styled((self._key("health"), tones.KEY), (" health ", tones.QUIET))))

    def _key(self, verb: str) -> str:
        return self.key_for(PANE if verb in ("leave", "retry") else REGISTRY, verb)
