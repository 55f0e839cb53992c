"""The Sandbox's rows of the action table."""

from rbforge_screens.common.actions import TOOL_TERMS
from rbforge_widgets.actions import Action, Actions

SANDBOX = Actions(
    "sandbox",
    "Sandbox",
    Action("choose", "enter", "open", "Open the selected tool's form", footer=1, palette=False),
    Action("run", "ctrl+r", "run", "Run the tool on the form's arguments", footer=2),
    Action("tools", "o", "tools", "Test another tool", footer=14),
    Action("version", "v", "version", "Test another version of this tool"),
    Action("edit", "e", "edit", "Edit this tool in $EDITOR and forge it again", footer=13),
    Action("new", "n", "new tool", "Write a new tool from a template in $EDITOR", footer=14),
    terms=TOOL_TERMS
    | {
        "*": "This argument is required",
        "omitted, null": "An omitted argument is not sent, so its default applies. null is sent, as None",
        "sends": "The exact JSON that the tool will get",
        "fuzz": "To try many made-up arguments, with no grant, in search of some that fail",
        "landlock, seccomp": "The parts of Linux that keep a tool to its grant. On macOS it is seatbelt",
    },
)

TESTER = Actions(
    "sandbox",
    "Running",
    Action("cancel", "escape", "cancel", "Stop the run, and every process that it started", footer=1),
    Action("rehearse", "r f6", "rehearse", "See what it would do, with nothing made real", footer=3),
    Action("force", "ctrl+g", "send anyway", "Send arguments that the schema refuses, to see the refusal"),
    Action("switch", "ctrl+t", "form/JSON", "Switch between the form and JSON", footer=4),
    Action("load_all", "ctrl+l", "load arguments", "Load all the arguments from a JSON or YAML file"),
    Action("results", "tab", "results", "Go to the results and the history", footer=9, palette=False),
    Action("save_case", "ctrl+s", "save case", "Save the run as a case for every new version", footer=7),
    Action("cases", "c", "cases", "List, load and delete the saved cases", footer=10),
    Action("fuzz", "f", "fuzz", "Fuzz: find the smallest valid arguments that fail", footer=11),
    Action("compare", "=", "compare", "Run the same arguments on another version"),
    Action("source", "s", "source", "Show the source, at the line that failed"),
    Action("grant", "a", "grant…", "Open this version in Review, to grant what it was refused"),
    Action("undo_run", "U", "undo…", "Undo this run: put its files back as they were"),
    Action("diffs", "d", "diffs", "Show the diffs of the files that it changed, and its requests' bodies"),
    Action("raw", "J", "raw JSON", "Switch the result between raw JSON and its tables, diffs and images"),
    Action("sample", "x", "example", "Fill the form with example arguments"),
    Action("reset", "X", "clear", "Put the form back as it began"),
)

RESULTS = Actions(
    "sandbox",
    "Results",
    Action("reuse", "enter", "reuse arguments", "Put these arguments into the form", footer=3),
    Action("history", "tab", "history", "Go to the list of earlier runs", palette=False),
)

FORM = Actions(
    "form",
    "The form",
    Action("enter", "enter", "type", "Type in this field, or list its choices", footer=3, palette=False),
    Action("leave", "escape", "leave field", "Leave the field, so that letters are keys", 8, palette=False),
    Action("next_field", "tab", "next field", "Go to the next field", palette=False),
    Action("previous_field", "shift+tab", "previous field", "Go to the field before", palette=False),
    Action("next_choice", "space right", "change", "Take the next choice, or tick", palette=False),
    Action("previous_choice", "left", "change back", "Take the choice before", palette=False),
    Action("cycle", "ctrl+n", "omit/null/value", "Switch between omitted, null and a value", footer=5),
    Action("load", "ctrl+f", "from file", "Load this argument from a file"),
    Action("box", "f2", "more lines", "Edit this value in a box, with new lines and tabs"),
    Action("add", "+", "add", "Add an item to this list, or a property to this object"),
    Action("remove", "ctrl+x", "remove", "Remove this item, or omit this property"),
    Action("undo", "ctrl+z", "undo", "Undo the last change to the arguments"),
)

PATH = Actions(
    "path",
    "Choosing a file",
    Action("accept", "enter", "load", "Load the file, or enter the folder", footer=1),
    Action("complete", "tab", "complete", "Complete the path", footer=2),
    Action("down", "down", "pick", "Pick the next name in the list", footer=3),
    Action("up", "up", "previous", "Pick the name before"),
)

BOX = Actions(
    "box",
    "Editing a value",
    Action("accept", "escape f2 ctrl+s", "done", "Keep the text and return to the form", footer=1),
    Action("indent", "tab", "type a tab", "Type a tab", footer=2),
    Action("discard", "ctrl+c", "discard", "Return to the form and change nothing", footer=3),
)

CASES = Actions(
    "cases",
    "Saved cases",
    Action("accept", "enter", "load", "Put this case's arguments into the form", footer=1),
    Action("delete", "d delete", "delete", "Delete this case", footer=2),
)
