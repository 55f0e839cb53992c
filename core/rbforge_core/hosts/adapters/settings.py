"""What both adapters are set up with."""

import hashlib
import os
import re
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from rbforge_core.base.errors import InputError
from rbforge_core.base.files import StrPath
from rbforge_core.base.git_ignore import STRANDS
from rbforge_core.base.visible import visible
from rbforge_core.hosts.adapters.failures import FailureReporter
from rbforge_core.strand.host import Sensor, StanceHost
from rbforge_core.strand.persona.loading import PersonaSource, load_persona
from rbforge_core.workspace import Workspace

_MOST_TOOLS = 20
_PLAIN_NAME = re.compile(r"[a-z0-9_-]{1,64}")


class AdapterOptions(TypedDict, total=False):
    """`tools=False` or `stance=False` leaves that out. Options after `footer` go to each `StanceHost`."""

    tools: bool
    most_tools: int
    rbmem_cli: StrPath | None
    stance: bool
    footer: bool
    persona: PersonaSource
    seed: int | None
    strand: StrPath | None
    name: str | None
    clock: str
    labels: Mapping[str, str] | None
    sensors: Mapping[str, Sensor] | None


class AdapterSettings:
    """Checks the options at once, so that a bad one cannot break a turn. Reads only the persona's file."""

    def __init__(self, key: str, title: str, memory: StrPath | None, options: AdapterOptions) -> None:
        if unknown := options.keys() - AdapterOptions.__annotations__.keys():
            raise InputError(
                f"there is no option {min(unknown)}; use {', '.join(AdapterOptions.__annotations__)}"
            )
        rest: dict[str, Any] = dict(options)
        self.key, self.title = key, title
        self.failures = FailureReporter()
        self.workspace = Workspace(
            memory or os.environ.get("RBFORGE_MEMORY") or "memory.rbmem",
            rbmem_cli=rest.pop("rbmem_cli", None),
        )
        self.tools: bool = rest.pop("tools", True)
        self.stance: bool = rest.pop("stance", True)
        self.footer: bool = rest.pop("footer", False)
        self.most_tools: int = rest.pop("most_tools", _MOST_TOOLS)
        if type(self.most_tools) is not int or self.most_tools < 0:
            raise InputError(f"most_tools must be a whole number, not {self.most_tools!r}")
        if not isinstance(self.tools, bool):
            raise InputError("tools must be True or False; give your own tools to the agent")
        chosen = rest.pop("strand", None)
        self.chosen_strand: str | None = os.path.realpath(chosen) if chosen else None
        self._labels: Mapping[str, str] = rest.pop("labels", None) or {}
        rest["persona"] = load_persona(rest.get("persona"))
        self._host_options = rest

    def strand(self, conversation: object) -> str:
        """Each id has a file of its own, also where file names ignore case."""
        name = uuid.uuid4().hex[:12] if conversation is None else str(conversation)
        if not _PLAIN_NAME.fullmatch(name):
            digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()
            name = f"{re.sub(r'[^A-Za-z0-9-]', '_', name[:40])}.{digest[:16]}"
        return self.chosen_strand or str(Path(self.workspace.folder, STRANDS, self.key, f"{name}.strand"))

    def host(self, strand: str) -> StanceHost:
        labels = {"host": self.title, "session": f"#{visible(Path(strand).stem)[:24]}", **self._labels}
        return StanceHost(strand=strand, labels=labels, **self._host_options)
