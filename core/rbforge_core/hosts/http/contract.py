"""Every operation, once: the router, the checks on a request and the OpenAPI document are made from this."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rbforge_core.base.data import Json
from rbforge_core.base.limits import Limit
from rbforge_core.hosts.http import schemas
from rbforge_core.hosts.http.schemas import ERROR, EVENT, FORGED, GOAL, RUN

LAST_EVENT_ID = "Last-Event-ID"


@dataclass(frozen=True)
class IntegerParameter:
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
    answers: Mapping[int, tuple[str, Json | None]] = field(default_factory=dict)
    body: Json | None = None
    limit: Limit = Limit.DOCUMENT
    numbers: tuple[IntegerParameter, ...] = ()
    public: bool = False


_NO_TOOL = {404: ("No tool has that name.", ERROR)}
_NO_GOAL = {404: ("No goal has that id.", ERROR)}
_NOT_STARTED = {
    403: ("The server's flags, the workspace or its config do not allow it.", ERROR),
    429: ("Too many goals are running. Retry-After says when to try again.", ERROR),
}

OPERATIONS = (
    Operation(
        name="health",
        method="GET",
        path="/health",
        summary="Whether the server answers",
        answers={200: ("It does.", schemas.HEALTH)},
        public=True,
    ),
    Operation(
        name="openapi",
        method="GET",
        path="/openapi.json",
        summary="This document",
        answers={200: ("An OpenAPI 3.1 document.", {"type": "object"})},
    ),
    Operation(
        name="list_tools",
        method="GET",
        path="/tools",
        summary="List the active tools",
        answers={200: ("By name.", schemas.many(schemas.TOOL))},
    ),
    Operation(
        name="forge_tool",
        method="POST",
        path="/tools",
        summary="Check, test and store a tool",
        body=schemas.PROPOSAL,
        answers={
            201: ("It is active.", FORGED),
            202: ("It waits for a person's review.", FORGED),
            409: ("A person has rejected or revoked this very version.", FORGED),
            422: ("It failed the checks or its test.", FORGED),
        },
    ),
    Operation(
        name="get_tool",
        method="GET",
        path="/tools/{name}",
        summary="See where a tool stands, and what was decided",
        answers={200: ("The tool.", schemas.TOOL_STATUS), **_NO_TOOL},
    ),
    Operation(
        name="run_tool",
        method="POST",
        path="/tools/{name}/runs",
        summary="Run an active tool in the sandbox",
        body=schemas.RUN_REQUEST,
        limit=Limit.ARGUMENTS,
        answers={
            200: ("It ran. ok says whether it succeeded.", RUN),
            403: ("It is not active, or the sandbox would not start it.", RUN),
            422: ("The arguments do not fit its schema.", RUN),
            **_NO_TOOL,
        },
    ),
    Operation(
        name="list_goals",
        method="GET",
        path="/goals",
        summary="List the workspace's goals, wherever they were started",
        numbers=(IntegerParameter("limit", "query", 1, "At most this many."),),
        answers={200: ("Newest first.", schemas.many(GOAL))},
    ),
    Operation(
        name="start_goal",
        method="POST",
        path="/goals",
        summary="Start a goal",
        body=schemas.GOAL_REQUEST,
        answers={201: ("It has started, and goes on without the client.", GOAL), **_NOT_STARTED},
    ),
    Operation(
        name="get_goal",
        method="GET",
        path="/goals/{goal_id}",
        summary="See where a goal stands",
        answers={200: ("The goal.", GOAL), **_NO_GOAL},
    ),
    Operation(
        name="cancel_goal",
        method="DELETE",
        path="/goals/{goal_id}",
        summary="Cancel a goal; its record stays",
        answers={200: ("It has ended.", GOAL), 202: ("Its runner has been asked to stop.", GOAL), **_NO_GOAL},
    ),
    Operation(
        name="follow_goal",
        method="GET",
        path="/goals/{goal_id}/events",
        summary="Stream a goal's events, stored and then live",
        numbers=(
            IntegerParameter(LAST_EVENT_ID, "header", 0, "Send only the events after this one."),
            IntegerParameter("after", "query", 0, f"The same, where {LAST_EVENT_ID} is absent."),
        ),
        answers={
            200: ("Server-sent events, until the goal ends or loses its runner.", EVENT),
            204: ("The goal has ended, and has no later event.", None),
            **_NO_GOAL,
        },
    ),
    Operation(
        name="resume_goal",
        method="POST",
        path="/goals/{goal_id}/resume",
        summary="Carry on with a goal that was stopped",
        body=schemas.RESUME_REQUEST,
        answers={
            202: ("It has started again.", GOAL),
            409: ("It is running, or it is done.", ERROR),
            **_NOT_STARTED,
            **_NO_GOAL,
        },
    ),
)
