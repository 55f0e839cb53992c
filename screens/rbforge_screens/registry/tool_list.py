"""The Registry's left side: the filter, the list of tools and the memory file's health."""

from collections.abc import Sequence
from typing import NamedTuple

from rbforge_core.tools.versions.records import Tool
from rbforge_screens.common.dialogs import ShortText
from rbforge_screens.registry import listing
from rbforge_screens.registry.filtering import matching
from rbforge_widgets import tones
from rbforge_widgets.field import FilterField
from rbforge_widgets.line_widget import Bar
from rbforge_widgets.lines import line
from rbforge_widgets.rows import RowList
from rbforge_widgets.split import Side
from rbforge_widgets.text import Text, counted, safe, styled


class SearchResult(NamedTuple):
    text: str
    names: Sequence[str]
    """Best match first."""


class ToolList(Side):
    DEFAULT_CSS = "ToolList #health { padding: 0 1; } ToolList FilterField { padding-right: 2; }"

    def __init__(self, key_for: listing.KeyFor) -> None:
        self.field = FilterField("name, cat:shell, state:changed")
        self.rows: RowList[Tool] = RowList(
            listing.COLUMNS, listing.cells, key=lambda tool: tool.name, sign=listing.sign
        )
        self.rows.show((), empty=[line(("Reading…", tones.QUIET))])
        self._overview, self._health = ShortText(), Bar(id="health")
        self._overview.can_focus = False
        super().__init__(self._overview, self.field, self.rows, self._health)
        self.listing: listing.ToolListing | None = None
        self.search: SearchResult | None = None
        self._key_for = key_for

    @property
    def has_no_tools(self) -> bool:
        """False until the tools have been read."""
        return self.listing is not None and not self.listing.tools

    def show(self, found: listing.ToolListing) -> None:
        self.listing = found
        self._overview.show(listing.file_warning(found) or listing.overview(found.tools))
        self.show_rows()

    def narrow(self, text: str, search: SearchResult | None) -> None:
        self.field.value, self.search = text, search
        self.show_rows()

    def show_rows(self) -> None:
        if not self.listing:
            return
        tools = every = self.listing.tools
        searched: Text = ""
        if self.search:
            by_name = {tool.name: tool for tool in tools}
            tools = [by_name[name] for name in self.search.names if name in by_name]
            searched = styled("best for ", safe(self.search.text, tones.ACCENT, limit=20), ": ")
        tools = matching(tools, self.field.value)
        if every:
            self.rows.show(tools, empty=listing.no_matches(len(every), self._key_for))
        else:
            self.rows.show((), empty=listing.no_tools(self.listing, self._key_for))
        count = counted(len(every), "tool") if tools is every else f"{len(tools):,} of {len(every):,}"
        self.field.note(styled(searched, count))

    def show_health(self, summary: Text) -> None:
        self._health.show((summary, styled((self._key_for("health"), tones.KEY), (" health ", tones.QUIET))))
