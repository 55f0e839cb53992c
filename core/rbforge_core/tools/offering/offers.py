"""The built-in tools as a model reads them: names, schemas, and when and how to forge."""

from dataclasses import dataclass, field
from typing import Any

from rbforge_core.base.limits import Limit, size_text
from rbforge_core.tools.proposals.proposal import REVIEW_CATEGORIES


@dataclass(frozen=True)
class Offer:
    name: str
    description: str
    schema: dict[str, Any]
    category: str = field(default="", compare=False)
    """A forged tool's. It is for the record, and no part of the call."""


GUIDANCE = (
    "You can write yourself lasting Python tools. When a task needs a capability that you will want again, "
    "look for it with search_tools, and if it is not there, build it with forge_tool. Once its status is "
    "registered, call it by its name or through run_forged_tool. A tool that is review_queued waits for a "
    "person: carry on without it, and ask review_status later. Do not forge for a one-off job, to read "
    "or store credentials, or to get a general shell or free rein over files."
)


def _strings(description: str) -> dict[str, Any]:
    return {"type": "array", "items": {"type": "string"}, "description": description}


def _object(required: list[str], **properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


FORGE = Offer(
    "forge_tool",
    "Turn Python source into a lasting, named tool. It is checked, tested in a sandbox and stored. Forge "
    "when a capability is missing and will be needed again; try search_tools first. Write ordinary Python "
    "that does one job: packages, threads and async def work. Files, programs, hosts and secrets need "
    "grants, so take text as an argument where that will do, and never put a token in the source. Ask for "
    "more time or memory with limits. The status is registered (use it now), review_queued (a person must "
    "approve it first), or a failure whose error says what to change. Forging under an existing name makes "
    "a new version.",
    _object(
        ["name", "description", "schema", "implementation", "category"],
        name={"type": "string", "description": "snake_case, 3 to 64 characters."},
        description={
            "type": "string",
            "description": "What it does and when to use it, in a sentence or two.",
        },
        schema={
            "type": "object",
            "description": 'JSON Schema of the arguments, with "type": "object". Defaults and examples in it '
            "become the test's arguments.",
        },
        implementation={
            "type": "string",
            "description": "Python source with a top-level run(...) that takes the arguments as keywords and "
            "returns a dict. Dates, sets, dataclasses, pydantic models, numpy and pandas values become JSON. "
            "Return an image in base64.",
        },
        category={
            "type": "string",
            "description": "Such as analysis or debugger. These may use files, programs or the "
            f"network, and wait for review: {', '.join(REVIEW_CATEGORIES)}.",
        },
        expected_args={
            "type": "object",
            "description": "Realistic arguments for the test, if the schema gives none.",
        },
        expected_output_keys=_strings("Keys that the result must have."),
        grants={
            **_object(
                [],
                read=_strings("Files and folders, relative to the workspace."),
                write=_strings("Files and folders; never the whole workspace."),
                exec=_strings("Programs, such as git, pytest or python."),
                hosts=_strings(
                    "A rule such as GET api.example.com/v1/*, or name or name:port for any request."
                ),
                secrets=_strings(
                    "Names of API tokens. Read os.environ[NAME] and put it in a request header."
                ),
                sections=_strings("Memory sections, for rbforge_memory.read(path) and .update(path, value)."),
            ),
            "description": "The power that it needs, as narrow as will do. Any grant needs review.",
        },
        packages=_strings(
            "Such as python-dateutil>=2.8. For well-known ones (numpy, pandas, yaml, PIL, bs4, requests) the "
            "import is enough. A package that nobody has trusted yet needs review."
        ),
        limits={
            **_object([], seconds={"type": "number"}, memory_mb={"type": "number"}),
            "description": f"More than {Limit.RUN_SECONDS.default} seconds or "
            f"{size_text(Limit.RUN_MEMORY.default)} needs review.",
        },
        dependencies=_strings("Labels for what it builds on, kept in the memory graph."),
        review_required={"type": "boolean", "description": "Ask for review even where the rules do not."},
    ),
)

RUN = Offer(
    "run_forged_tool",
    "Run an active forged tool in the sandbox. Gives ok and result, or an error that names the cause.",
    _object(
        ["name"],
        name={"type": "string", "description": "The tool's name."},
        arguments={"type": "object", "description": "Arguments that fit the tool's schema."},
    ),
)

SEARCH = Offer(
    "search_tools",
    "Find active forged tools by what they do, best match first, each with its schema. Use before forging.",
    _object(
        [],
        query={"type": "string", "description": "A few words. Leave it out to list tools."},
        limit={
            "type": "integer",
            "minimum": 1,
            "maximum": 50,
            "description": "At most this many; 10 by default.",
        },
    ),
)

REVIEW_STATUS = Offer(
    "review_status",
    "See whether a tool waits for review, and what was decided and why. Only a person can approve.",
    _object([], name={"type": "string", "description": "A tool's name. Leave it out to list all that wait."}),
)

BUILT_INS = (FORGE, RUN, SEARCH, REVIEW_STATUS)
