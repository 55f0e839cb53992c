"""Every operation, once: the router, the checks on a request and the OpenAPI document are made from this."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rbforge_core.base.limits import Limit
from rbforge_core.hosts.http import shapes
from rbforge_core.hosts.http.shapes import ERROR, EVENT, FORGED, GOAL, RUN, Schema

LAST_EVENT_ID = "Last-Event-ID"


@dataclass(frozen=True)
class Number:
    """A whole number in the query or a header."""

    name: str
    place: str
    least: int
    meaning: str


@dataclass(frozen=True)
class Operation:
    """`name` is the operation's id, and the method of `Routes` that answers it."""

    name: str
    method: str
    path: str
    summary: str
    answers: Mapping[int, tuple[str, Schema | None]] = field(default_factory=dict)
    body: Schema | None = None
    limit: Limit = Limit.DOCUMENT
    numbers: tuple[Number, ...] = ()
    public: bool = False


_NO_TOOL = {404: ("No tool has that name.", ERROR)}
_NO_GOAL = {404: ("No goal has that id.", ERROR)}
_NOT_STARTED = {
    403: ("The server's flags, the workspace or its config do not allow it.", ERROR),
    429: ("Too many goals are running. Retry-After says when to try again.", ERROR),
}

OPERATIONS = (
    Operation(
        *("health", "GET", "/health", "Whether the server answers"),
        answers={200: ("It does.", shapes.HEALTH)},
        public=True,
    ),
    Operation(
        *("openapi", "GET", "/openapi.json", "This document"),
        answers={200: ("An OpenAPI 3.1 document.", {"type": "object"})},
    ),
    Operation(
        *("list_tools", "GET", "/tools", "List the active tools"),
        answers={200: ("By name.", shapes.many(shapes.TOOL))},
    ),
    Operation(
        *("forge_tool", "POST", "/tools", "Check, test and store a tool"),
        body=shapes.PROPOSAL,
        answers={
            201: ("It is active.", FORGED),
            202: ("It waits for a person's review.", FORGED),
            409: ("A person has rejected or revoked this very version.", FORGED),
            422: ("It failed the checks or its test.", FORGED),
        },
    ),
    Operation(
        *("get_tool", "GET", "/tools/{name}", "See where a tool stands, and what was decided"),
        answers={200: ("The tool.", shapes.TOOL_STATUS), **_NO_TOOL},
    ),
    Operation(
        *("run_tool", "POST", "/tools/{name}/runs", "Run an active tool in the sandbox"),
        body=shapes.RUN_REQUEST,
        limit=Limit.ARGUMENTS,
        answers={
            200: ("It ran. ok says whether it succeeded.", RUN),
            403: ("It is not active, or the sandbox would not start it.", RUN),
            422: ("The arguments do not fit its schema.", RUN),
            **_NO_TOOL,
        },
    ),
    Operation(
        *("list_goals", "GET", "/goals", "List the workspace's goals, wherever they were started"),
        numbers=(Number("limit", "query", 1, "At most this many."),),
        answers={200: ("Newest first.", shapes.many(GOAL))},
    ),
    Operation(
        *("start_goal", "POST", "/goals", "Start a goal"),
        body=shapes.GOAL_REQUEST,
        answers={201: ("It has started, and goes on without the client.", GOAL), **_NOT_STARTED},
    ),
    Operation(
        *("get_goal", "GET", "/goals/{goal_id}", "See where a goal stands"),
        answers={200: ("The goal.", GOAL), **_NO_GOAL},
    ),
    Operation(
        *("cancel_goal", "DELETE", "/goals/{goal_id}", "Cancel a goal; its record stays"),
        answers={200: ("It has ended.", GOAL), 202: ("Its runner has been asked to stop.", GOAL), **_NO_GOAL},
    ),
    Operation(
        *("follow_goal", "GET", "/goals/{goal_id}/events", "Stream a goal's events, stored and then live"),
        numbers=(
            Number(LAST_EVENT_ID, "header", 0, "Send only the events after this one."),
            Number("after", "query", 0, f"The same, where {LAST_EVENT_ID} is absent."),
        ),
        answers={
            200: ("Server-sent events, until the goal ends or loses its runner.", EVENT),
            204: ("The goal has ended, and has no later event.", None),
            **_NO_GOAL,
        },
    ),
    Operation(
        *("resume_goal", "POST", "/goals/{goal_id}/resume", "Carry on with a goal that was stopped"),
        body=shapes.RESUME_REQUEST,
        answers={
            202: ("It has started again.", GOAL),
            409: ("It is running, or it is done.", ERROR),
            **_NOT_STARTED,
            **_NO_GOAL,
        },
    ),
)
