"""Review: should this exact version run, and with how much power?"""

from rbforge_screens.review.pane import ReviewPane

__all__ = ["ReviewPane"]
