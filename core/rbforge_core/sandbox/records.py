"""What goes into the sandbox and what comes out."""

from dataclasses import asdict, dataclass, field, fields
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal, Protocol, Self

from rbforge_core.base.data import Json
from rbforge_core.sandbox.grant import Grant

_NO_GRANT = Grant()
ChangeKind = Literal["created", "modified", "deleted"]


class Outcome(StrEnum):
    """How an execution ended. REFUSED means that the tool never started."""

    OK = "ok"
    EXCEPTION = "exception"
    TIMEOUT = "timeout"
    MEMORY = "memory_limit"
    BLOCKED = "blocked"
    NOT_JSON = "not_json"
    LIMIT = "over_limit"
    CANCELLED = "cancelled"
    CRASHED = "crashed"
    REFUSED = "refused"
    # A sandbox never reports the rest. They describe a run for which there is no report.
    BAD_ARGUMENTS = "bad_arguments"
    NOT_ADMITTED = "not_admitted"
    REVOKED = "revoked"  # it was stopped while it ran, because its tool was revoked
    DENIED = "denied"  # it was held, and a person denied it or nobody answered
    NOT_APPLIED = "not_applied"  # it was held, and its rehearsed changes could not be made
    UNFINISHED = "unfinished"
    UNKNOWN = "unknown"  # it was allowed to start, and whatever executed it was lost


@dataclass(frozen=True)
class Effect:
    """Something that a tool tried. `key` is a grant key, or `native` for a call through ctypes.

    `detail` is a program's command line, or `in scratch` for a relative path that stayed there.
    """

    key: str
    target: str
    allowed: bool
    detail: str = ""


@dataclass(frozen=True)
class PathChange:
    """A file that a call created, modified or deleted, as the host observed it.

    `path` is relative to the workspace if it is inside it, and `section:PATH` for a memory section.
    `diff` is None for a binary or very large file, and in an undo that could show a private value.
    """

    path: str
    change: ChangeKind
    diff: str | None = None


@dataclass(frozen=True)
class RecordedReply:
    """As much of a server's reply as a stand-in needs to repeat it. A binary `body` is in base64."""

    headers: dict[str, str] = field(default_factory=dict)
    body: str = ""
    binary: bool = False
    clipped: bool = False


@dataclass(frozen=True)
class RecordedRequest:
    """A request as the tool made it. `sent` is False if a stand-in answered it, or it was refused.

    The byte counts are those of the two bodies or, for the method CONNECT, of the whole connection.
    """

    method: str
    url: str
    headers: dict[str, str] = field(default_factory=dict)
    body: str = ""
    status: int | None = None
    sent: bool = False
    error: str = ""
    bytes_sent: int = 0
    bytes_received: int = 0
    reply: RecordedReply | None = None

    @property
    def unshown_bytes(self) -> int:
        """At least this much of the body is missing from `body`, which is clipped."""
        return max(0, self.bytes_sent - len(self.body.encode(errors="replace")))

    @classmethod
    def from_dict(cls, values: Json) -> Self:
        known = dict(values)
        known["reply"] = RecordedReply(**values["reply"]) if values.get("reply") else None
        return cls(**known)


@dataclass(frozen=True)
class Containment:
    """What this machine can enforce, and the gaps."""

    backend: str
    summary: str
    contained: bool
    gaps: tuple[str, ...] = ()


@dataclass(frozen=True)
class Job:
    """One call of the function `entry` in `source`, under a resolved grant.

    `arguments` is the JSON text of an object. `observe` also reports the effects that were allowed, and
    `web` lets the tool import requests and httpx. A tool starts in `workspace` if it has a path grant or
    `in_workspace` is set, which gives it no access there; otherwise it starts in its scratch folder.
    """

    source: str
    entry: str
    arguments: str
    grant: Grant = _NO_GRANT
    workspace: Path | None = None
    timeout: float | None = None
    observe: bool = False
    web: bool = False
    in_workspace: bool = False
    placeholders: tuple[str, ...] = ()
    """Secrets that are not granted but get a placeholder, so that a trial goes on to its first request."""
    clock: float | None = None
    """The Unix time that the tool is to see, in a rehearsal of a later date."""
    memory: int | None = None
    """In bytes, in place of the run memory limit."""
    packages: str = ""
    """A folder of installed packages, which the tool may import from and never write to."""


@dataclass(frozen=True)
class Execution:
    """The result of a job. `missing` holds what was refused, even if the tool carried on without it."""

    outcome: Outcome
    result: Any = None
    error: str = ""
    line: int | None = None
    traceback: str = ""
    stdout: str = ""
    stderr: str = ""
    effects: tuple[Effect, ...] = ()
    missing: Grant = _NO_GRANT
    containment: str = ""
    duration_ms: float = 0.0
    peak_memory: int = 0
    returncode: int = 0
    changes: tuple[PathChange, ...] = ()
    requests: tuple[RecordedRequest, ...] = ()
    programs: tuple[tuple[str, ...], ...] = ()
    """The argument list of each program that the tool's own process reported starting."""
    skipped: tuple[str, ...] = ()
    """Hidden files inside the grant that the tool was kept from."""
    staging: str = ""
    """How a rehearsal's writes were staged: `overlay`, `copy`, or `none` if it ran with no grant instead."""
    caveats: tuple[str, ...] = ()
    """Sentences that say where a rehearsal may differ from a real run."""
    kept: tuple[str, ...] = ()
    """The keys under which the undo store has what a real run changed. Empty if it changed nothing."""
    no_undo: str = ""
    """Why its changes cannot all be undone, if they cannot."""
    overlapped: bool = False
    """Another run had the same paths at the same time, so some `changes` may be that run's."""
    rolled_back: bool = False
    """A limit stopped it, and it was undone at once. `kept` is then the record of that undo."""

    def to_dict(self) -> Json:
        """Every field as JSON, for the ledger and for a worker's report."""
        return vars(self) | {
            "outcome": self.outcome.value,
            "effects": [asdict(effect) for effect in self.effects],
            "missing": self.missing.to_dict(),
            "changes": [asdict(change) for change in self.changes],
            "requests": [asdict(request) for request in self.requests],
            "programs": [list(argv) for argv in self.programs],
            "skipped": list(self.skipped),
            "caveats": list(self.caveats),
            "kept": list(self.kept),
        }

    @classmethod
    def from_dict(cls, values: Json) -> Self:
        """The inverse of `to_dict`. Only `outcome` is required, and keys that are not fields are ignored."""
        known = {each.name: values[each.name] for each in fields(cls) if each.name in values}
        known["outcome"] = Outcome(values["outcome"])
        known["effects"] = tuple(Effect(**effect) for effect in values.get("effects", ()))
        known["missing"] = Grant.from_dict(values.get("missing", {}))
        known["changes"] = tuple(PathChange(**change) for change in values.get("changes", ()))
        known["requests"] = tuple(map(RecordedRequest.from_dict, values.get("requests", ())))
        known["programs"] = tuple(map(tuple, values.get("programs", ())))
        known["skipped"] = tuple(values.get("skipped", ()))
        known["caveats"] = tuple(values.get("caveats", ()))
        known["kept"] = tuple(values.get("kept", ()))
        return cls(**known)


@dataclass(frozen=True)
class CommandResult:
    """The result of a command. `code` is 124 after a timeout."""

    stdout: str
    stderr: str
    code: int
    timed_out: bool = False
    truncated: bool = False
    containment: str = ""


class Sections(Protocol):
    """The memory file as a `sections` grant sees it. The sandbox checks the grant before each call."""

    def read(self, path: str) -> Any: ...

    def update(self, path: str, value: Any) -> None: ...
