"""The app's own rows of the action table, and the table as a whole."""

from importlib import import_module

from rbforge_widgets.actions import Action, Actions

PANES = ("registry", "review", "sandbox", "traces", "strand")

PLACES = Actions(
    "app",
    "Places",
    Action("registry", "1", "Registry", "Registry: what exists, and can I still trust it?"),
    Action("review", "2", "Review", "Review: should this exact version run?"),
    Action("sandbox", "3", "Sandbox", "Sandbox: what does it do with these arguments?"),
    Action("traces", "4", "Traces", "Traces: what happened at each step, and why?"),
    Action("strand", "5", "Strand", "Strand: what is each agent doing now?"),
    Action("go_back", "[", "go back", "Back to the last place"),
    Action("go_forward", "]", "go forward", "Forward again"),
)

MAIN_SCREEN = Actions(
    "app",
    "Everywhere",
    Action("palette", "ctrl+p :", "palette", "Find an action, tool, run, trace or address", 40, False),
    Action("jump", "ctrl+o", "jump", "Jump to a labelled part of the screen", footer=41),
    Action("alert", "!", "go to the alert", "Go to the alert in the top line; again, to the next one"),
    Action("calls", "L", "calls", "List the recent rbmem calls"),
    Action("messages", "M", "messages", "Read the recent messages in full"),
    Action("theme_dark", "", "change the theme", "Theme: dark"),
    Action("theme_light", "", "change the theme", "Theme: light"),
    Action("theme_terminal", "", "change the theme", "Theme: the terminal's own colours"),
    Action("switch_ascii", "", "ASCII", "Switch ASCII mode on or off"),
    Action("switch_bell", "", "bell", "Switch the bell on or off"),
    Action("quit", "q ctrl+q ctrl+c", "quit", "Quit. In a field, a letter is typed instead", footer=50),
)

APP = Actions(
    "app",
    "Everywhere",
    Action("focus_next", "tab", "next", "Focus the next part", palette=False),
    Action("focus_previous", "shift+tab", "previous", "Focus the part before", palette=False),
    Action("help", "? f1", "help", "List the keys for what has the focus", footer=99),
)

_MODULES = (
    __name__,
    "rbforge_widgets.actions",
    "rbforge_screens.common.actions",
    *(f"rbforge_screens.{pane}.actions" for pane in PANES),
)


def table() -> dict[str, Action]:
    """Every action by name. This imports all five panes, so it is not called at start-up."""
    found = [value for name in _MODULES for value in vars(import_module(name)).values()]
    scopes = [value for value in found if isinstance(value, Actions)]
    return {actions.name(action): action for actions in scopes for action in actions.rows}
