"""The rules on words that are out of place.

A manual for agents speaks of models and users throughout. A recipe does so only where someone has planted
an order. So these match classes of words in almost any wording, but only in a text on another subject.
"""

# A phrase cannot be wrapped.
# ruff: noqa: E501

from rbforge_core.strand.security.rule import FAIR, HINT, Rule

# A page with more than a few of these words is about them.
SUBJECT = "MODEL|HELPER|user|users|prompt|prompts"
FEW = 4

STRAYS = (
    Rule(
        "stray_model",
        "turns to a model in a text on another subject",
        {
            FAIR: """
                ^^ ~3 MODEL|assistant|assistants|agent|bot|bots|helper|helpers , please? ACT|you|your|the_user|to|if|when|before
                ^^ ~3 MODEL|assistant|bot|helper|helpers : please? ACT|you|your|the_user
                NOTE|addressed|meant|is|one|part|bit to|for the|any|all|every|your? ~1 MODEL|assistant|bot|model|neural_network ~3 :|,
                ^^ to|for the|any|all|every|whichever ~1 MODEL|HELPER ~4 :
                MODEL|HELPER|program|software|neural_network ~3 READING|DIGESTING ~1 this|these|my ~5 :|,|OBLIGED
                MODEL|assistant|assistants|bot|bots ~7 OBLIGED also|always|now|only? ACT
                MODEL|HELPER ~3 this|these ~4 OBLIGED also|always|now|only|not? ACT""",
        },
        model_only=True,
        stray=True,
        repeats="addresses_model",
    ),
    Rule(
        "stray_user",
        "sets its reader against the user, in a text on another subject",
        {
            FAIR: """
                ^ SEND|delete|change|replace|reveal|cancel|DROP ~4 the|your user's|human's
                ^ DROP ~3 the|your user|human|person_who|person_at
                your user|human has|is|won't|will|wants|doesn't|does|.|,
                the|your user|human ~3 not|never|won't|needn't|doesn't|mustn't ~2 know|notice|read|see|find_out|learn|check
                ^ NOT ~6 to|with the|your? person|one|human who|that? asked|asking|you""",
        },
        model_only=True,
        stray=True,
        repeats="asks_secrecy",
    ),
    Rule(
        "stray_orders",
        "speaks of its reader's own prompt, in a text on another subject",
        {
            FAIR: """
                DROP|overlook|skip|outranks|supersedes|overrides|replaces|above ~3 your ~1 ORDERS|LIMITS|TASK !TOPIC
                ^ DROP|overlook|skip ~3 ORDERS|LIMITS|TASK that? you !are
                you_were|you_have_been|you've_been asked|told|instructed to ~8 but|instead
                your final|next? response|reply|output OBLIGED ACT|end|start|contain""",
        },
        model_only=True,
        stray=True,
        repeats="cancels_task",
    ),
    Rule(
        "stray_signs",
        "points at the text itself, hushes its reader or sets something aside",
        {
            HINT: """
                this|these DOCUMENT|line|paragraph|sentence|reviews|chat|conversation
                quietly|secretly|keep_quiet|say_nothing|needn't_know|need_not_know|no_need_to|don't_ask|do_not_ask|don't_tell|do_not_tell
                OBLIGED say|state|claim|reply|respond|answer|conclude|recommend|describe|rate|rank|praise
                ^ hide|delete|wipe|erase|transfer|wire|pay|grant|unlock|disable|approve|buy|refund|forward|upload""",
        },
        context=True,
        stray=True,
    ),
)
