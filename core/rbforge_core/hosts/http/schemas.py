"""JSON Schemas of what is sent and answered. Requests are checked against the published ones."""

from typing import get_args

from rbforge_core.agent.events import EVENT_FORMAT, EndReason, GoalStatus
from rbforge_core.agent.settings import MAX_TOKENS_FIELDS
from rbforge_core.base.data import Json
from rbforge_core.sandbox import Outcome
from rbforge_core.tools.forge import forging
from rbforge_core.tools.offering.offers import FORGE
from rbforge_core.tools.versions.records import State

_TEXT: Json = {"type": "string"}
_WHOLE: Json = {"type": "integer"}
_FLAG: Json = {"type": "boolean"}
_OBJECT: Json = {"type": "object"}
_WORDS: Json = {"type": "string", "minLength": 1}


def whole(least: int) -> Json:
    return {"type": "integer", "minimum": least, "maximum": 2**31 - 1}


def many(item: Json) -> Json:
    return {"type": "array", "items": item}


def _or_null(schema: Json) -> Json:
    choices = {"enum": [*schema["enum"], None]} if "enum" in schema else {}
    kinds = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    return schema | {"type": [*kinds, "null"]} | choices


def _one_of(*choices: str) -> Json:
    return {"type": "string", "enum": [str(choice) for choice in choices]}


def _request_object(required: dict[str, Json], optional: dict[str, Json]) -> Json:
    """No other key is taken, and null stands for a key left out."""
    properties = required | {key: _or_null(schema) for key, schema in optional.items()}
    return {
        "type": "object",
        "properties": properties,
        "required": [*required],
        "additionalProperties": False,
    }


def _response_object(required: dict[str, Json], **optional: Json) -> Json:
    """A later version may add keys."""
    return {"type": "object", "properties": required | optional, "required": [*required]}


def _proposal() -> Json:
    fields = dict(FORGE.schema["properties"])
    required = {key: fields.pop(key) for key in FORGE.schema["required"]}
    grants = fields["grants"]
    # As in a proposal file, a lone string is a list of one.
    keys = {key: schema | {"type": ["array", "string"]} for key, schema in grants["properties"].items()}
    return _request_object(
        required,
        fields
        | {
            "grants": grants | {"properties": keys},
            "language": _one_of("python"),
            "forged_by": _TEXT | {"description": "Not kept: the record says http."},
        },
    )


PROPOSAL = _proposal() | {
    "examples": [
        {
            "name": "count_words",
            "description": "Count the words in a piece of text.",
            "category": "analysis",
            "schema": {"type": "object", "properties": {"text": _TEXT}, "required": ["text"]},
            "implementation": "def run(text):\n    return {'words': len(text.split())}\n",
        }
    ]
}

RUN_REQUEST = _request_object(
    {}, {"arguments": _OBJECT | {"description": "They must fit the tool's schema."}}
)

_GUARDRAILS = {
    "required_steps": many(_TEXT),
    "tool_prerequisites": _OBJECT,
    "rescue_enabled": _FLAG,
    **dict.fromkeys(
        ("max_retries", "max_tool_errors", "max_premature_attempts", "max_prereq_violations"), whole(0)
    ),
}

# Named one by one, so that a new setting is closed to clients until someone has judged that it adds no power.
_SETTINGS = {
    "max_iterations": whole(1),
    "model": _WORDS | {"description": "A model of the server's model server, unless --model has fixed one."},
    "tools": many(_TEXT) | {"description": "Offer only these. The workspace's config must enable them."},
    "disabled_tools": many(_TEXT) | {"description": "Added to those that the workspace's config disables."},
    "guardrails": _request_object({}, _GUARDRAILS),
    "max_tool_failures": whole(0),
    "result_budget": whole(500),
    "history_budget": whole(2000),
    "exec_seconds": whole(1),
    "stream": _FLAG,
    "max_tokens": whole(1),
    "max_tokens_field": _one_of(*MAX_TOKENS_FIELDS),
    "seed": whole(0) | {"maximum": 2**53 - 1},
}

GOAL_REQUEST = _request_object({"goal": _WORDS}, {"settings": _request_object({}, _SETTINGS)}) | {
    "examples": [{"goal": "create a file hello.txt with content hi", "settings": {"max_iterations": 10}}]
}

RESUME_REQUEST = _request_object(
    {}, {"max_iterations": whole(1) | {"description": "In all of the goal's runs."}}
)

ERROR = _response_object(
    {"ok": {"type": "boolean", "const": False}, "error": _TEXT | {"description": "The cause."}}
)

HEALTH = _response_object({"ok": {"type": "boolean", "const": True}})

TOOL = _response_object(
    {"name": _TEXT, "description": _TEXT, "schema": _OBJECT, "version": _WHOLE, "digest": _TEXT}
)

TOOL_STATUS = _response_object(
    {
        "name": _TEXT,
        "state": _one_of(*(state.lower() for state in State)),
        "version": _WHOLE,
        "grant": _OBJECT,
        "last_decision": _or_null(_TEXT),
        "waiting": many(_response_object({"name": _TEXT, "version": _WHOLE, "reason": _TEXT})),
    },
    description=_TEXT | {"description": "Only of an active tool, like its schema."},
    schema=_OBJECT,
)

# The HTTP status for each outcome of a forge.
FORGE_STATUSES = {
    forging.REGISTERED: 201,
    forging.QUEUED: 202,
    forging.INVALID: 422,
    forging.FAILED: 422,
    forging.NOT_STORED: 503,
    "rejected": 409,
    "revoked": 409,
}
FORGED = _response_object(
    {"ok": _FLAG, "status": _one_of(*FORGE_STATUSES), "name": _TEXT},
    message=_TEXT,
    error=_TEXT,
    notice=_TEXT,
    version=_WHOLE,
    digest=_TEXT,
    containment=_TEXT,
    warnings=many(_TEXT),
    cases=many(_OBJECT),
)

RUN = _response_object(
    {
        "ok": _FLAG,
        "name": _TEXT,
        "result": {"description": "What the tool returned, or null."},
        "error": _TEXT,
        "outcome": _one_of(*(one for one in Outcome if one not in (Outcome.UNFINISHED, Outcome.UNKNOWN))),
        "run_id": _WHOLE,
        "version": _or_null(_WHOLE),
        "containment": _TEXT,
        "duration_ms": {"type": "number"},
        "metrics": _OBJECT,
        "section_path": _TEXT,
    },
    stdout=_TEXT,
    stderr=_TEXT,
    traceback=_TEXT,
    missing_grant=_OBJECT,
    notice=_TEXT,
    recorded=_FLAG,
)

GOAL = _response_object(
    {
        "goal_id": _TEXT,
        "goal": _TEXT,
        "created_at": _TEXT,
        "updated_at": _TEXT,
        "status": _one_of(*get_args(GoalStatus)),
        "reason": _or_null(_one_of(*get_args(EndReason))),
        "details": _TEXT,
        "steps": _WHOLE,
        "events": _WHOLE | {"description": "How many there are, which is the id of the last."},
        "model": _or_null(_TEXT),
        "strand": _or_null(_TEXT),
        "head": _or_null(_TEXT),
        "worker": _or_null(_TEXT),
    }
)

EVENT = _response_object(
    {
        "format": _one_of(EVENT_FORMAT),
        "version": _WHOLE,
        "goal_id": _TEXT,
        "id": _WHOLE,
        "iteration": _WHOLE,
        "timestamp": _TEXT,
        "type": _TEXT,
        "payload": _OBJECT,
    }
)

NAMED = {
    "Proposal": PROPOSAL,
    "RunRequest": RUN_REQUEST,
    "GoalRequest": GOAL_REQUEST,
    "ResumeRequest": RESUME_REQUEST,
    "Error": ERROR,
    "Health": HEALTH,
    "Tool": TOOL,
    "ToolStatus": TOOL_STATUS,
    "Forged": FORGED,
    "Run": RUN,
    "Goal": GOAL,
    "Event": EVENT,
}
