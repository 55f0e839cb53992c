"""The list from which a tool is picked for testing."""

from collections.abc import Sequence

from rbforge_core.tools.versions.records import State, Tool
from rbforge_screens.common.dialogs import ShortText
from rbforge_screens.common.pane import Pane
from rbforge_screens.sandbox.actions import SANDBOX
from rbforge_widgets import tones
from rbforge_widgets.field import FilterField
from rbforge_widgets.lines import Line, line
from rbforge_widgets.rows import Column, RowList
from rbforge_widgets.split import Side
from rbforge_widgets.text import Text, counted, safe


class ToolPicker(Side):
    def __init__(self, pane: Pane) -> None:
        self.field = FilterField("which tool do you want to test?")
        columns = [Column("NAME", 26), Column("STATE", 9), Column("RUNS", 6, True), Column("DESCRIPTION")]
        self.rows: RowList[Tool] = RowList(columns, _cells, key=lambda tool: tool.name)
        self._overview = ShortText()
        self._overview.can_focus = False
        super().__init__(self._overview, self.field, self.rows)
        self.tools: Sequence[Tool] | None = None
        self._pane = pane

    def show(self, tools: Sequence[Tool]) -> None:
        first, self.tools = self.tools is None, tools
        about = "Open a tool to try it by hand. Only an active tool's runs are real."
        self._overview.show([line(about)] if tools else [])
        self.narrow()
        if first and tools:
            latest = max(
                tools, key=lambda tool: (tool.metrics.last_used_at or "", tool.state is State.ACTIVE)
            )
            self.rows.select(latest.name)

    def fail(self, cause: str) -> None:
        self.rows.show(self.rows.items, empty=[line(("The tools cannot be read: ", tones.ALARM), cause)])

    def narrow(self) -> None:
        tools, words = self.tools or (), self.field.value.casefold().split()
        found = tools
        for word in words:
            found = [
                tool for tool in found if word in tool.name.casefold() or word in tool.summary.casefold()
            ]
        self.rows.show(found, empty=self._empty())
        self.field.note(f"{len(found):,} of {len(tools):,} " if words else f"{counted(len(tools), 'tool')} ")

    def _empty(self) -> list[Line]:
        if self.tools:
            return [line("No tool matches the filter.")]
        new = self._pane.key_for(SANDBOX, "new")
        return [line("No tools to test yet."), line((new, tones.KEY), " writes one from a template.")]


def _cells(tool: Tool) -> list[Text]:
    state = safe(tool.state, "" if tool.state is State.ACTIVE else tones.WARN)
    return [tool.name, state, f"{tool.metrics.usage_count:,}", safe(tool.summary, tones.QUIET)]
