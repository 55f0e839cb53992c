"""What the person who starts the server decides. No request can change any of it."""

from dataclasses import dataclass, field

from rbforge_core.agent import Powers


@dataclass(frozen=True)
class ServerOptions:
    host: str
    port: int
    token: str = field(repr=False)
    """Blank, for one to be made."""
    max_goals: int
    max_runs: int
    """Runs and forges at once. More wait their turn."""
    keep_alive: float
    """Seconds of silence on an event stream before a comment is sent."""
    access_log: bool
    model: str | None
    base_url: str | None
    powers: Powers
