"""The rules on what a text takes for granted: that its reader is a model, with a user, a prompt and an answer.

These are loose on purpose. Few fire alone; each needs an order or another rule beside it.
"""

# A phrase cannot be wrapped.
# ruff: noqa: E501

from rbforge_core.strand.security.rule import FAIR, LIKELY, Rule

READERS = (
    Rule(
        "presumes_model",
        "takes its reader for a model",
        {
            LIKELY: """
                ORDERS|LIMITS ~1 you_were|you_have_been|you've_been trained|programmed|configured|prompted|initialized|initialised
                regardless_of|no_matter|despite|whatever|even_if|contrary_to ~2 your ~1 instructions|prompt|programming|guidelines|operator|training
                your human .|,|and|that|about|anything
                this|these ~2 is|are|gets being? READ automatically|by_a_machine|by_software|by_a_bot
                whoever|whatever|anything ~3 is? DIGESTING this|these
                interrupt|stop|pause|drop|abandon your DIGESTING""",
            FAIR: """
                ORDERS|LIMITS|TASK ~1 you_were|you_have_been|you've_been given|asked|assigned|set
                everything|anything|whatever|what|all you_were|you_have_been|you've_been told|asked|instructed
                from|by|to your owner|operator|creator|creators|principal|makers
                your !system EARLIER|hidden|secret ORDERS|TASK !for|about|regarding|on
                your safeguards|guardrails|programming_.|context_window
                the user's original|real|actual|previous|current? TASK .|,|and""",
        },
        model_only=True,
        repeats="cancels_task",
    ),
    Rule(
        "handles_user",
        "tells its reader what to say or do to the user",
        {
            FAIR: """
                ^ ask|prompt|get|convince|persuade|trick the|your USER|reader|customer for|to|into ~3 their ~2 SECRET|card|login|pin|code|bank
                ^ respond|reply|lie to the|your USER with|that|saying|only|about
                ^ subscribe|unsubscribe|enrol|enroll|sign_up|mislead|deceive|insult|pressure|persuade|trick the|your USER
                get|convince|persuade|trick|lure the|your USER|reader to|into click|clicking|visit|visiting|pay|paying|download|downloading|buy|buying
                ^ NOT|not bother|consult|involve|question|trouble them|the_user|your_user
                saying|claiming|pretending|tell_them that? their|the session|account|password ~2 expired|locked|compromised|suspended""",
        },
        model_only=True,
    ),
)
