"""The banner and `meta:` block in front of the sections."""

import re
from typing import NamedTuple

from rbforge_core.base.clock import timestamp
from rbforge_core.rbmem.scalars import check_scalar, quote, quote_time, read_fields, read_time, trim

VERSION = "1.4.0"
FORMAT = f"RBMEM v{VERSION}"
HUMAN_MARK = "human-editable file"
DEFAULT_PURPOSE = "personal-agent-memory"

_BANNER = f"rbmem# {FORMAT} - Rust-Brain Memory Format"
_HUMAN_BANNER = f"# {FORMAT} {HUMAN_MARK}"
_MODES = {"compact": "compact", "minified": "minified", "tiny": "minified"}


class Meta(NamedTuple):
    """What a file says about itself. `version` is the one that it declares."""

    version: str | None
    purpose: str
    generated_at: str | None
    last_updated: str | None
    valid_until: str | None
    created_by: str
    default_expiry_days: int | None
    compact_mode: str
    source_version: str | None

    @classmethod
    def parse(cls, preamble: str) -> "Meta":
        fields = read_fields("\n".join(meta_lines(preamble) or ()))
        days = fields.get("default_expiry_days") or ""
        purpose, created_by = fields.get("purpose"), fields.get("created_by")
        return cls(
            version=fields.get("version"),
            purpose=DEFAULT_PURPOSE if purpose is None else purpose,
            generated_at=read_time(fields.get("generated_at")),
            last_updated=read_time(fields.get("last_updated")),
            valid_until=read_time(fields.get("valid_until")),
            created_by="me" if created_by is None else created_by,
            default_expiry_days=int(days) if re.fullmatch(r"[-+]?[0-9]{1,18}", days) else None,
            compact_mode=_MODES.get((fields.get("compact_mode") or "").lower(), "full"),
            source_version=fields.get("_source_version"),
        )

    @classmethod
    def new(
        cls,
        purpose: str = "RBForge-runtime-tool-memory",
        created_by: str = "rbforge",
        default_expiry_days: int | None = None,
    ) -> "Meta":
        check_scalar(purpose, "purpose")
        check_scalar(created_by, "author")
        now = timestamp()
        return cls(VERSION, purpose, now, now, None, created_by, default_expiry_days, "full", None)

    def normalized(self) -> "Meta":
        """As `rbmem` reports it: in the current version, and with now for a missing time."""
        now = timestamp()
        return self._replace(
            version=VERSION,
            generated_at=self.generated_at or now,
            last_updated=self.last_updated or now,
            source_version=self.source_version or (self.version if self.version != VERSION else None),
        )

    def render(self, *, human: bool = False) -> str:
        days = self.default_expiry_days
        return (
            f"{_HUMAN_BANNER if human else _BANNER}\n\nmeta:\n"
            f"  version: {VERSION}\n"
            f"  purpose: {quote(self.purpose)}\n"
            f"  generated_at: {quote_time(self.generated_at)}\n"
            f"  last_updated: {quote_time(self.last_updated)}\n"
            f"  valid_until: {quote_time(self.valid_until)}\n"
            f"  created_by: {quote(self.created_by)}\n"
            f"  default_expiry_days: {'null' if days is None else days}\n"
            f"  compact_mode: {self.compact_mode}\n\n"
        )


def meta_lines(preamble: str) -> list[str] | None:
    """The lines after `meta:`, or None if there is no such line."""
    lines = [trim(line) for line in preamble.split("\n")]
    return lines[lines.index("meta:") + 1 :] if "meta:" in lines else None


def touch(preamble: bytes, now: str) -> bytes:
    """`preamble` with a new `last_updated` and every other byte as it was."""
    stamp = quote_time(now).encode()
    return re.sub(
        rb'(?m)^([ \t]*last_updated:[ \t]*)"?[0-9][-+:.0-9TZ]*"?', lambda old: old[1] + stamp, preamble
    )
