"""The Strand pane: what is each agent doing now, and is the record intact?"""

from rbforge_screens.strand.pane import StrandPane

__all__ = ["StrandPane"]
