"""The `security` sense: finds instructions planted in a tool result, with no model."""

from rbforge_core.strand.security.scanning import Passage, scan

__all__ = ["Passage", "scan"]
