"""Finding the calls in a text reply, and only those that the model meant to make."""

from rbforge_core.guardrails.rescue.pieces import Ignored
from rbforge_core.guardrails.rescue.scanner import rescue

__all__ = ["Ignored", "rescue"]
