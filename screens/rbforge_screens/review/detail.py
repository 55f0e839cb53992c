"""The evidence side of the pane: the summary, the tabs and the text under them."""

from textual.content import Content

from rbforge_screens.common.actions import PANE
from rbforge_screens.common.engine_client import EngineClient
from rbforge_screens.review import effects_tab, summary, tab_lines
from rbforge_screens.review.actions import REVIEW
from rbforge_screens.review.page import EvidencePage
from rbforge_widgets.line_widget import Bar
from rbforge_widgets.lines import Line, wrap
from rbforge_widgets.split import Side
from rbforge_widgets.tabs import Tabs
from rbforge_widgets.text import Text
from rbforge_widgets.viewer import TextPlace, TextView

_MOST_SUMMARY_ROWS = 12


class EvidenceView(Side):
    DEFAULT_CSS = "EvidenceView > #summary { padding: 0 1; }"

    def __init__(self, pane: EngineClient) -> None:
        self.tabs, self.view, self._summary = Tabs(*tab_lines.TABS), TextView(), Bar(id="summary")
        super().__init__(self._summary, self.tabs, self.view)
        self._key_for = pane.key_for
        self._page: EvidencePage | None = None
        self._tab = self._tab_left = self.tabs.active
        self._places: dict[str, TextPlace] = {}

    def show(self, page: EvidencePage) -> None:
        """A new version starts at the top of its effects. The same one keeps its tab and its place."""
        before, self._page = self._page, page
        same = before is not None and before.evidence.version.id == page.evidence.version.id
        if not same:
            chosen = self.tabs.active != self._tab_left
            self._places, self._tab = {}, self.tabs.active if chosen else tab_lines.EFFECTS
            self.tabs.select(self._tab)
        (index, row), lines = self.view.place, page.tabs[self._tab]
        # Rehearsals add lines above the code, and must not move what the reviewer has scrolled to.
        added = len(lines) - len(self.view.lines) if same and index and self._tab == tab_lines.EFFECTS else 0
        self.view.show(lines, keep_place=same)
        if added:
            self.view.restore((max(0, index + added), row))
            self.view.marked = None if self.view.marked is None else self.view.marked + added
        self.on_resize()

    def expect_another(self) -> None:
        """Another version is being read. A tab that the user picks from now on applies to that one."""
        self._tab_left = self.tabs.active

    def show_instead(self, *rows: Text) -> None:
        self._page = None
        self._summary.show(*rows)
        self.view.show(())

    def show_tab(self, tab: str) -> None:
        self.tabs.select(tab)
        if self._page and tab != self._tab:
            self._places[self._tab], self._tab = self.view.place, tab
            self.view.show(self._page.tabs[tab])
            self.view.restore(self._places.get(tab, (0, 0)))

    def on_tabs_changed(self) -> None:
        self.show_tab(self.tabs.active)

    def on_resize(self) -> None:
        if self._page:
            self._summary.show(*self._summary_rows(self._page))

    def _summary_rows(self, page: EvidencePage) -> list[Content]:
        width, height = self.size if self.size.area else self.app.size
        spare = min(height - tab_lines.FIRST_ROWS - 2, _MOST_SUMMARY_ROWS)
        details_key = self._key_for(REVIEW, "details")
        found = summary.summary_lines(page, self._key_for(PANE, "retry"))
        opening = wrap(Line(effects_tab.opening(page.evidence, page.progress)), width - 2)
        return [
            summary.title(page.evidence, details_key, self._key_for(PANE, "links"), width - 2),
            *opening,
            *summary.laid_out(found, width - 2, spare - len(opening), details_key),
        ]
