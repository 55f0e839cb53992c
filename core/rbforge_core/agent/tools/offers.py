"""The agent's own tools as a model reads them."""

from typing import Any

from rbforge_core.agent.interfaces import DONE
from rbforge_core.guardrails import respond_spec
from rbforge_core.tools.offering.offers import Offer


def _offer(name: str, description: str, required: list[str], **properties: dict[str, Any]) -> Offer:
    return Offer(name, description, {"type": "object", "properties": properties, "required": required})


def _text(description: str) -> dict[str, Any]:
    return {"type": "string", "description": description}


_PATH = _text("Relative to the workspace.")
_RESPOND = respond_spec()

OWN_TOOLS = {
    offer.name: offer
    for offer in (
        _offer(
            "exec",
            "Run a program in a sandbox that can change only the workspace. Gives stdout, stderr and code. "
            "There is no shell: for pipes, globs or redirection, run sh -c. Time and output are limited.",
            ["command"],
            command=_text("A program; without args, a whole command line, split by shell quoting."),
            args={"type": "array", "items": {"type": "string"}, "description": "The program's arguments."},
            cwd=_text("A folder in the workspace to start in."),
        ),
        _offer(
            "read_file",
            "Read a text file. A long one comes in parts: pass next_offset as offset to read on.",
            ["path"],
            path=_PATH,
            offset={"type": "integer", "minimum": 0, "description": "How many characters to skip."},
        ),
        _offer(
            "write_file",
            "Write a text file, and create the folders that it needs.",
            ["path", "contents"],
            path=_PATH,
            contents=_text("The exact text."),
            mode={
                "type": "string",
                "enum": ["overwrite", "append", "create"],
                "description": "overwrite by default. create never replaces a file.",
            },
        ),
        _offer("list_dir", "List a folder's entries, each with its name and kind.", [], path=_PATH),
        _offer(
            "fetch",
            "Get a page over HTTP or HTTPS. Gives status and text.",
            ["url"],
            url=_text("An http:// or https:// address."),
        ),
        Offer(_RESPOND.name, f"{_RESPOND.description} No answer will come, so go on.", _RESPOND.parameters),
        _offer(
            DONE,
            "End the goal, because it is met or cannot be met.",
            ["reason"],
            reason=_text("The result or the obstacle, for the user to read."),
            details={"description": "Anything more that is worth keeping."},
        ),
    )
}
