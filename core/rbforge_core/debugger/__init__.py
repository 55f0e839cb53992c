"""The debugger kit, the eval that scores it, and the reward for using it well."""

from typing import TYPE_CHECKING

from rbforge_core.base.late import late_exports

if TYPE_CHECKING:
    from rbforge_core.debugger.proposals import kit_proposals
    from rbforge_core.debugger.reward.scoring import Point, Scorer, score, total
    from rbforge_core.debugger.reward.weights import Weights, read_weights

__all__ = ["Point", "Scorer", "Weights", "kit_proposals", "read_weights", "score", "total"]

__getattr__ = late_exports(
    __name__,
    {
        "proposals": ("kit_proposals",),
        "reward.scoring": ("Point", "Scorer", "score", "total"),
        "reward.weights": ("Weights", "read_weights"),
    },
)
