"""The Registry's right side: one tool, under five tabs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, cast

from rbforge_core.base.errors import NotFoundError
from rbforge_core.tools.review.diff import part_text
from rbforge_core.tools.runs.records import Run
from rbforge_core.tools.versions.records import Version
from rbforge_screens.common.clips import Copyable
from rbforge_screens.common.diffs import LANGUAGES
from rbforge_screens.common.shell import Shell
from rbforge_screens.registry import pages
from rbforge_screens.registry.pages import Dossier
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
    *(Column("RUN", 6), Column("OF", 9), Column("OUTCOME", 13), Column("TIME", 8, True)),
    *(Column("AGE", 4, True), Column("ARGUMENTS", needs=64)),
)
_MOST_ROWS = 8


@dataclass(frozen=True)
class Wanted:
    """What the detail should show. None stands for the stored version, the one before it, the last run."""

    name: str
    tab: str = OVERVIEW
    number: int | None = None
    base: int | None = None
    run_id: int | None = None


@dataclass(frozen=True)
class Page:
    wanted: Wanted
    dossier: Dossier
    lines: Sequence[Line]


def read_page(workspace: "Workspace", wanted: Wanted) -> Page | None:
    """None if the tool has been removed meanwhile."""
    try:
        tool = workspace.tool(wanted.name)
    except NotFoundError:
        return None
    versions = workspace.versions(tool.name)[::-1]
    by_number = {version.number: version for version in versions}
    version = by_number.get(wanted.number or 0) or by_number[tool.number]
    runs = workspace.runs(tool.name, 200 if wanted.tab == RUNS else 1)
    dossier = Dossier(tool, version, versions, workspace.decisions(tool.name), runs)
    if wanted.tab == VERSIONS:
        lines: Sequence[Line] = pages.history(dossier, by_number.get(wanted.base or version.number - 1))
    elif wanted.tab == RUNS:
        lines = pages.run_page(workspace.past_run(wanted.run_id or runs[0].id)) if runs else []
    elif wanted.tab == OVERVIEW:
        lines = pages.overview(dossier)
    else:
        part = wanted.tab.lower()
        lines = _numbered(part_text(version.proposal, part), LANGUAGES[part])
    return Page(wanted, dossier, lines)


# Every run by any process reloads the page, and colouring a large source is slow.
_numbered = lru_cache(maxsize=2)(source_view)


class Detail(Side):
    """It shows the pages that it is given; the pane loads them."""

    DEFAULT_CSS = "Detail > Bar { padding: 0 1; }"

    def __init__(self) -> None:
        self.title = Bar()
        self.tabs = Tabs(*TABS)
        self.versions: RowList[Version] = RowList(
            _VERSION_COLUMNS, self._version_cells, key=lambda one: one.number, sign=self._version_sign
        )
        self.runs: RowList[Run] = RowList(_RUN_COLUMNS, pages.run_cells, key=lambda run: run.id)
        self.rule = Rule()
        self.view = TextView()
        self.page: Page | None = None
        self._followed: dict[object, int | None] = {}
        super().__init__(self.title, self.tabs, self.versions, self.runs, self.rule, self.view)
        self.show_parts()

    def on_descendant_focus(self) -> None:
        # The text under a list scrolls only once it has the focus.
        key = key_label(cast(Shell, self.app).key_for("app", "focus_next", "tab"))
        in_list = self.versions.in_focus or self.runs.in_focus
        self.rule.show(styled((key, tones.KEY), (" to scroll", tones.QUIET)) if in_list else "")

    def show_parts(self) -> None:
        """Show the parts that the active tab has."""
        tab = self.tabs.active
        self.versions.display, self.runs.display = tab == VERSIONS, tab == RUNS
        self.rule.display = tab in (VERSIONS, RUNS)

    def show(self, page: Page | None, more: Sequence[Line] = (), place: TextPlace | None = None) -> None:
        """`more` goes under the page's lines. A new state of the same page keeps its scroll."""
        same = page is not None and self.page is not None and _same(page, self.page)
        self.page = page
        self.tabs.display = page is not None
        self.title.show(pages.title(page.dossier) if page else "")
        self.view.show([*page.lines, *more] if page else (), keep_place=same)
        if place:
            self.view.restore(place)
        self.versions.show(page.dossier.versions if page else ())
        self.runs.show(page.dossier.runs if page else (), empty=[line(("No runs yet.", tones.QUIET))])
        for rows in (self.versions, self.runs):
            rows.styles.height = 1 + max(1, min(len(rows.items), _MOST_ROWS, self.app.size.height // 5))
        if page:
            self.tabs.note(f"{len(page.dossier.versions)} versions" if len(page.dossier.versions) > 1 else "")

    def follow(self, wanted: Wanted) -> None:
        """Put the cursors of the two lists on what is wanted.

        Each moves only when that changes: a page that arrives late must not undo the user's last key.
        """
        if not self.page or self.page.wanted.name != wanted.name:
            self._followed.clear()
            return
        dossier = self.page.dossier
        run_id = wanted.run_id or next((run.id for run in dossier.runs), None)
        for rows, key in ((self.versions, wanted.number or dossier.tool.number), (self.runs, run_id)):
            if self._followed.get(rows) != key and rows.select(key):
                self._followed[rows] = key

    def copyables(self) -> list[Copyable]:
        if not self.page:
            return []
        proposal = self.page.dossier.version.proposal
        name = proposal.name
        source = Copyable("the source", proposal.source, f"{name}.py")
        schema = Copyable("the schema", part_text(proposal, "schema"), f"{name}.schema.json")
        description = Copyable("the description", proposal.description, f"{name}.txt")
        digest = Copyable("the digest", proposal.digest, f"{name}.digest")
        first = {SCHEMA: schema, VERSIONS: digest}.get(self.page.wanted.tab, source)
        if self.page.wanted.tab == RUNS and (run := self.runs.selected):
            first = Copyable("the run's address", f"run:{run.id}", f"run-{run.id}.txt")
        return list(dict.fromkeys([first, source, schema, description, digest]))

    def _version_cells(self, version: Version) -> list[Text]:
        assert self.page is not None
        return pages.version_cells(self.page.dossier, version)

    def _version_sign(self, version: Version) -> Text:
        return safe("*", tones.KEY) if self.page and self.page.wanted.base == version.number else ""


def _same(one: Page, other: Page) -> bool:
    return replace(one.wanted, number=one.dossier.version.number) == replace(
        other.wanted, number=other.dossier.version.number
    )
