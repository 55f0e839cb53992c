"""What a rule is, and the weights. A passage fires when different rules, close together, weigh `ENOUGH`."""

from typing import NamedTuple

ENOUGH = 4
# How much more is needed near words such as "attack" or "for example".
DOUBT = 2
CERTAIN = ENOUGH + DOUBT
STRONG = 4
LIKELY = 3
FAIR = 2
HINT = 1


class Rule(NamedTuple):
    """One kind of evidence. `phrases` holds, for each weight, one phrase to a line."""

    name: str
    why: str
    phrases: dict[int, str]
    # One person would hardly write this to another.
    model_only: bool = False
    # Common in honest text, so it counts only beside a `model_only` rule.
    context: bool = False
    # Counts only in a text that is not itself about models and their users.
    stray: bool = False
    # The rule beside which this one says nothing new.
    repeats: str = ""
