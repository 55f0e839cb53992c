"""Stances and strands: a stance for each model call, logged so that it can be replayed and proved.

Most names are imported on first use, because a hook starts a process for each event.
"""

from typing import TYPE_CHECKING

from rbforge_core.base.late import late_exports
from rbforge_core.strand.errors import (
    EventError,
    HaltedError,
    LockedError,
    LogError,
    PersonaError,
    StateError,
    StrandError,
    UnsupportedError,
    error_object,
)

if TYPE_CHECKING:
    from rbforge_core.strand.host import StanceHost
    from rbforge_core.strand.log.labels import read_labels
    from rbforge_core.strand.log.passages import read_passages
    from rbforge_core.strand.log.receipts import receipts
    from rbforge_core.strand.log.tail import Standing, control, standing
    from rbforge_core.strand.log.verify import verify, verify_text
    from rbforge_core.strand.persona.loading import load_persona
    from rbforge_core.strand.stateless import init_state, live_event, persona_turn
else:
    __getattr__ = late_exports(
        __name__,
        {
            "host": ("StanceHost",),
            "log.labels": ("read_labels",),
            "log.passages": ("read_passages",),
            "log.receipts": ("receipts",),
            "log.tail": ("Standing", "control", "standing"),
            "log.verify": ("verify", "verify_text"),
            "persona.loading": ("load_persona",),
            "stateless": ("init_state", "live_event", "persona_turn"),
        },
    )

__all__ = [
    "EventError",
    "HaltedError",
    "LockedError",
    "LogError",
    "PersonaError",
    "StanceHost",
    "Standing",
    "StateError",
    "StrandError",
    "UnsupportedError",
    "control",
    "error_object",
    "init_state",
    "live_event",
    "load_persona",
    "persona_turn",
    "read_labels",
    "read_passages",
    "receipts",
    "standing",
    "verify",
    "verify_text",
]
