"""The Registry's right side: one tool, under five tabs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from rbforge_core.base.errors import NotFoundError
from rbforge_core.tools.review.diff import part_text
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.versions.records import Version
from rbforge_screens.common.copying import Copyable
from rbforge_screens.common.diffs import LANGUAGES
from rbforge_screens.common.engine_client import EngineClient
from rbforge_screens.registry import tab_lines
from rbforge_screens.registry.tab_lines import ToolInfo
from rbforge_widgets import tones
from rbforge_widgets.actions import key_label
from rbforge_widgets.code import source_view
from rbforge_widgets.line_widget import Bar, Rule
from rbforge_widgets.lines import Line, line
from rbforge_widgets.rows import Column, RowList
from rbforge_widgets.split import Side
from rbforge_widgets.tabs import Tabs
from rbforge_widgets.text import Text, safe, styled
from rbforge_widgets.viewer import TextPlace, TextView

if TYPE_CHECKING:
    from rbforge_core.tools.versions.lookups import Neighbour
    from rbforge_core.workspace import Workspace

OVERVIEW, SOURCE, SCHEMA, VERSIONS, RUNS = TABS = ("Overview", "Source", "Schema", "Versions", "Runs")

_VERSION_COLUMNS = (
    Column("", 4),
    Column("STATE", 9),
    Column("DIGEST", 8),
    Column("AGE", 4, True),
    Column("DECISION"),
)
_RUN_COLUMNS = (
    Column("RUN", 6),
    Column("VERSION", 9),
    Column("OUTCOME", 13),
    Column("TIME", 8, True),
    Column("AGE", 4, True),
    Column("ARGUMENTS", needs=64),
)
_MOST_ROWS = 8


@dataclass(frozen=True)
class DetailQuery:
    """What to show. The defaults are the stored version, compared with the one before, and the last run."""

    name: str
    tab: str = OVERVIEW
    number: int | None = None
    base: int | None = None
    run_id: int | None = None
    diffs: bool = False
    """Whether a run is shown with its diffs and bodies."""


@dataclass(frozen=True)
class ToolPage:
    query: DetailQuery
    info: ToolInfo
    lines: Sequence[Line]


def read_page(workspace: "Workspace", query: DetailQuery) -> ToolPage | None:
    """None if the tool has been removed meanwhile."""
    try:
        tool = workspace.tool(query.name)
    except NotFoundError:
        return None
    versions = workspace.versions(tool.name)[::-1]
    by_number = {version.number: version for version in versions}
    version = by_number.get(query.number or 0) or by_number[tool.number]
    runs = workspace.runs(tool.name, 200 if query.tab == RUNS else 1)
    info = ToolInfo(tool, version, versions, workspace.decisions(tool.name), runs)
    if query.tab == VERSIONS:
        lines: Sequence[Line] = tab_lines.history(info, by_number.get(query.base or version.number - 1))
    elif query.tab == RUNS:
        run = workspace.past_run(query.run_id or runs[0].id) if runs else None
        lines = tab_lines.run_page(run, workspace.folder, details=query.diffs) if run else []
    elif query.tab == OVERVIEW:
        lines = tab_lines.overview(info)
    else:
        part = query.tab.lower()
        lines = _numbered(part_text(version.proposal, part), LANGUAGES[part])
    return ToolPage(query, info, lines)


# Every run by any process reloads the page, and colouring a large source is slow.
_numbered = lru_cache(maxsize=2)(source_view)


class ToolDetail(Side):
    DEFAULT_CSS = "ToolDetail > Bar { padding: 0 1; }"

    def __init__(self, pane: EngineClient) -> None:
        self.title = Bar()
        self.tabs = Tabs(*TABS)
        self.versions: RowList[Version] = RowList(
            _VERSION_COLUMNS, self._version_cells, key=lambda one: one.number, sign=self._version_sign
        )
        self.runs: RowList[Run] = RowList(_RUN_COLUMNS, tab_lines.run_cells, key=lambda run: run.id)
        self.rule = Rule()
        self.view = TextView()
        self.requested: DetailQuery | None = None
        self.page: ToolPage | None = None
        self._pane = pane
        self._neighbours: dict[str, list[Neighbour]] | None = None
        self._restored_place: TextPlace | None = None
        self._cursors: dict[object, int | None] = {}
        super().__init__(self.title, self.tabs, self.versions, self.runs, self.rule, self.view)
        self._show_parts()

    @property
    def info(self) -> ToolInfo | None:
        """None while the page on screen is not yet the one requested."""
        return self.page.info if self.page and self.page.query == self.requested else None

    @property
    def is_current(self) -> bool:
        """Whether the page on screen is the one requested, or there will be none."""
        return self.info is not None or self.requested is None or "page" in self._pane.failures

    def request(self, query: DetailQuery | None) -> None:
        self.requested = query
        self._show_parts()
        if query:
            self.move_cursors()
            self._pane.load("page", lambda: read_page(self._pane.workspace, query), self._page_read)
        else:
            self._pane.failures.pop("page", None)
            self._show(None)

    def restore(self, query: DetailQuery, scroll: TextPlace) -> None:
        self.tabs.select(query.tab)
        self._restored_place = scroll
        self.request(query)

    def read_graph(self) -> None:
        def read(neighbours: "dict[str, list[Neighbour]]") -> None:
            self._neighbours = neighbours
            self._page_read(self.page)

        pane = self._pane
        pane.load("graph", lambda: pane.workspace.neighbours(), read, lambda _: self._page_read(self.page))

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        if event.by_user and self.requested and (chosen := event.rows.selected):
            if event.rows is self.runs:
                self.request(replace(self.requested, run_id=chosen.id))
            else:
                self.request(replace(self.requested, number=chosen.number))

    def on_descendant_focus(self) -> None:
        # The text under a list scrolls only once it has the focus.
        key = key_label(self._pane.services.key_for("app", "focus_next", "tab"))
        in_list = self.versions.in_focus or self.runs.in_focus
        self.rule.show(styled((key, tones.KEY), (" to scroll", tones.QUIET)) if in_list else "")

    def _show_parts(self) -> None:
        tab = self.tabs.active
        self.versions.display, self.runs.display = tab == VERSIONS, tab == RUNS
        self.rule.display = tab in (VERSIONS, RUNS)

    def _page_read(self, page: ToolPage | None) -> None:
        if not (query := self.requested):
            return
        self._show(page)
        if page and page.query == query:
            if self._restored_place:
                self.view.restore(self._restored_place)
                self._restored_place = None
            if query.number not in (None, page.info.version.number):
                self._pane.say(f"{query.name} has no version {query.number}.", tones.WARN)
                self.requested = replace(query, number=None)
        self.move_cursors()

    def _graph_lines(self, query: DetailQuery) -> list[Line]:
        if query.tab != OVERVIEW:
            return []
        if self._neighbours is not None:
            return tab_lines.graph(self._neighbours.get(query.name, ()))
        return tab_lines.graph("rbmem did not answer." if "graph" in self._pane.failures else "Asking rbmem…")

    def _show(self, page: ToolPage | None) -> None:
        same = page is not None and self.page is not None and _same(page, self.page)
        self.page = page
        self.tabs.display = page is not None
        self.title.show(tab_lines.title(page.info) if page else "")
        self.view.show([*page.lines, *self._graph_lines(page.query)] if page else (), keep_place=same)
        self.versions.show(page.info.versions if page else ())
        self.runs.show(page.info.runs if page else (), empty=[line(("No runs yet.", tones.QUIET))])
        for rows in (self.versions, self.runs):
            rows.styles.height = 1 + max(1, min(len(rows.items), _MOST_ROWS, self.app.size.height // 5))
        if page:
            self.tabs.note(f"{len(page.info.versions)} versions" if len(page.info.versions) > 1 else "")

    def move_cursors(self) -> None:
        """Select the requested version and run in their lists.

        A cursor moves only when the request changes, so that a late page does not undo the user's last key.
        """
        if not ((query := self.requested) and self.page and self.page.query.name == query.name):
            self._cursors.clear()
            return
        info = self.page.info
        run_id = query.run_id or next((run.id for run in info.runs), None)
        for rows, key in ((self.versions, query.number or info.tool.number), (self.runs, run_id)):
            if self._cursors.get(rows) != key and rows.select(key):
                self._cursors[rows] = key

    def copyables(self) -> list[Copyable]:
        if not self.page:
            return []
        proposal = self.page.info.version.proposal
        name = proposal.name
        source = Copyable("the source", proposal.source, f"{name}.py")
        schema = Copyable("the schema", part_text(proposal, "schema"), f"{name}.schema.json")
        description = Copyable("the description", proposal.description, f"{name}.txt")
        digest = Copyable("the digest", proposal.digest, f"{name}.digest")
        first = {SCHEMA: schema, VERSIONS: digest}.get(self.page.query.tab, source)
        if self.page.query.tab == RUNS and (run := self.runs.selected):
            first = Copyable("the run's address", f"run:{run.id}", f"run-{run.id}.txt")
        return list(dict.fromkeys([first, source, schema, description, digest]))

    def _version_cells(self, version: Version) -> list[Text]:
        assert self.page is not None
        return tab_lines.version_cells(self.page.info, version)

    def _version_sign(self, version: Version) -> Text:
        return safe("*", tones.KEY) if self.page and self.page.query.base == version.number else ""


def _same(one: ToolPage, other: ToolPage) -> bool:
    return replace(one.query, number=one.info.version.number) == replace(
        other.query, number=other.info.version.number
    )
