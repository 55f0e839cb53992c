"""The size and time limits. Each is set by an environment variable, never by a file in the workspace."""

import os
from enum import Enum

from rbforge_core.base.errors import InputError, LimitError

KB = 1024
MB = 1024 * KB
_SUFFIXES = {"KB": KB, "MB": MB, "GB": 1024 * MB}


class Limit(Enum):
    """A limit: what it bounds, its default and its unit."""

    SOURCE = ("source", 256 * KB, "bytes")
    SCHEMA = ("schema", 256 * KB, "bytes")
    ARGUMENTS = ("arguments", 32 * MB, "bytes")
    RESULT = ("result", 16 * MB, "bytes")
    OUTPUT = ("printed output", MB, "bytes")
    RUN_SECONDS = ("run time", 8, "seconds")
    RUN_MEMORY = ("run memory", 512 * MB, "bytes")
    SCRATCH = ("scratch folder", 64 * MB, "bytes")
    STAGING = ("staging", 256 * MB, "bytes")
    WRITE = ("write", 256 * MB, "bytes")
    UNDO = ("undo store", 1024 * MB, "bytes")
    GRANT_FILES = ("granted files", 1_000_000, "files")
    REQUESTS = ("network", 10_000, "requests")
    SERVER_SECONDS = ("server silence", 60, "seconds")
    INSTALL_SECONDS = ("install time", 600, "seconds")
    ASK_SECONDS = ("held call", 300, "seconds")
    REPLY = ("model reply", 8 * MB, "bytes")
    LOG_LINE = ("log line", 8 * MB, "bytes")
    DOCUMENT = ("document", 4 * MB, "bytes")
    LEDGER = ("ledger", 100 * MB, "bytes")
    NESTING = ("nesting", 100, "levels")

    def __init__(self, subject: str, default: int, unit: str) -> None:
        self.subject = subject
        self.default = default
        self.unit = unit
        self.variable = f"RBFORGE_LIMIT_{self.name}"

    def get(self) -> int:
        """The value in force."""
        setting = os.environ.get(self.variable, "").strip().upper()
        if not setting:
            return self.default
        scale = _SUFFIXES.get(setting[-2:], 1) if self.unit == "bytes" else 1
        digits = setting[:-2].strip() if scale > 1 else setting
        if not digits.isdecimal() or int(digits) == 0:
            raise InputError(
                f"{self.variable} must be a positive whole number of {self.unit}, not {setting!r}"
            )
        return int(digits) * scale

    def describe(self) -> str:
        """The limit as a refusal names it."""
        amount = size_text(self.get()) if self.unit == "bytes" else f"{self.get()} {self.unit}"
        return f"the {self.subject} limit of {amount} ({self.variable})"

    def refusal(self, what: str) -> LimitError:
        return LimitError(f"{what} is over {self.describe()}")

    def check(self, amount: int, what: str) -> None:
        if amount > self.get():
            raise self.refusal(what)


def size_text(size: int) -> str:
    """A byte count as people say it."""
    for suffix, scale in reversed(_SUFFIXES.items()):
        if size >= scale:
            return f"{size / scale:.1f}".removesuffix(".0") + f" {suffix}"
    return f"{size} bytes"
