"""Finding the calls in a text reply, and only those that the model meant to make."""

from rbforge_core.guardrails.rescue.scanner import rescue
from rbforge_core.guardrails.rescue.segments import Ignored

__all__ = ["Ignored", "rescue"]
