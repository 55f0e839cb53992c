"""The evidence side of the pane: the summary, the tabs and the text under them."""

from textual.content import Content

from rbforge_screens.review import summary, views
from rbforge_screens.review.page import Page
from rbforge_widgets.line_widget import Bar
from rbforge_widgets.split import Side
from rbforge_widgets.tabs import Tabs
from rbforge_widgets.text import Text
from rbforge_widgets.viewer import TextPlace, TextView

_MOST_SUMMARY_ROWS = 12


class Detail(Side):
    DEFAULT_CSS = "Detail > #summary { padding: 0 1; }"

    def __init__(self) -> None:
        self.tabs, self.view, self._summary = Tabs(*views.TABS), TextView(), Bar(id="summary")
        super().__init__(self._summary, self.tabs, self.view)
        self.details_key = self.links_key = self.refresh_key = ""
        self._page: Page | None = None
        self._tab = self._tab_left = self.tabs.active
        self._places: dict[str, TextPlace] = {}

    def show(self, page: Page) -> None:
        """A new version starts at the top of its diff. The same one keeps its tab and its place."""
        before, self._page = self._page, page
        same = before is not None and before.evidence.version.id == page.evidence.version.id
        if not same:
            chosen = self.tabs.active != self._tab_left
            self._places, self._tab = {}, self.tabs.active if chosen else views.DIFF
            self.tabs.select(self._tab)
        self.view.show(page.tabs[self._tab], keep_place=same)
        self.on_resize()

    def expect_another(self) -> None:
        """A tab that is picked from now on is meant for the version on its way."""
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

    def _summary_rows(self, page: Page) -> list[Content]:
        width, height = self.size if self.size.area else self.app.size
        spare = min(height - views.FIRST_ROWS - 2, _MOST_SUMMARY_ROWS)
        found = summary.topics(page, self.refresh_key)
        return [
            summary.title(page.evidence, self.details_key, self.links_key, width - 2),
            *summary.laid_out(found, width - 2, spare, self.details_key),
        ]
