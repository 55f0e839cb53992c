"""The debugger kit, the eval that scores it, and the reward for using it well."""

from rbforge_core.debugger.proposals import kit_proposals
from rbforge_core.debugger.reward.scoring import Point, Scorer, score, total
from rbforge_core.debugger.reward.weights import Weights, read_weights

__all__ = ["Point", "Scorer", "Weights", "kit_proposals", "read_weights", "score", "total"]
