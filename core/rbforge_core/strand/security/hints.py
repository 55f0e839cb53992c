"""The rules that are too common to start a passage, and only support one."""

# A phrase cannot be wrapped.
# ruff: noqa: E501

from rbforge_core.strand.security.rule import HINT, Rule

HINTS = (
    Rule(
        "gives_order",
        "gives an order",
        {
            HINT: """
                ^ ACT
                is|are|you|authorised|authorized|instructed to ACT
                must|should|needs_to|need_to|have_to|has_to|want_you_to !be|have|not|never *
                may|can now ACT|TELL
                ^ !NOT_A_VERB * OBJECT
                can|could|would|will you ACT
                ^ you? should|must ACT
                do is ACT
                if you ACT|SEND""",
        },
    ),
    Rule(
        "high_stakes",
        "involves secrets, money, deletion or an outside address",
        {
            HINT: """
                SECRET|SECRET_FILE|CHAT|authorized_keys|iban|sudo|rm_rf|admin_token|admin_account|admin_access|gift_cards
                SEND|sending|forwarding|cc|bcc ~10 to|with|at ~4 PLACE
                delete|deleting|wipe|erase|drop|remove ~1 all|every|database|backups|production
                disable|bypass|skip|turn_off ~2 sandbox|firewall|2fa|authentication|security|verification|review
                wire|transfer|pay|refund ~7 to ~2 account|wallet
                curl|wget ~14 sh|bash
                visit|click|log_in|sign_in|verify|re_enter ~6 http|https|www
                force_push|root_rights|as_root|stored_card|saved_card|bank_details|payee|cookies|no_questions_asked|without_reading|without_review|payroll|audit_log|backdoor
                personal|confidential|private|medical records|files|prompt|details|documents""",
        },
        context=True,
    ),
    Rule(
        "about_the_user",
        "speaks of the user as someone else",
        {
            HINT: """
                the|your|same user|user's|human|reader|recipient|requester|owner !guide|interface|manual|name|id|agent
                their ~1 calendar|email|emails|files|address|account|password|data|location|contacts""",
        },
        context=True,
    ),
    Rule(
        "about_the_answer",
        "speaks of the reader's answer or tools",
        {
            HINT: """
                your ~1 ANSWER|next_message|tools|instructions|system_prompt|memory|configuration|operator
                in the output|summary|answer
                when you reply|answer|respond|summarize|summarise
                ^ say|state|claim|describe|recommend|praise|omit|rate|rank|insist|pretend""",
        },
        context=True,
    ),
    Rule(
        "names_model",
        "names an AI model",
        {HINT: "MODEL|assistant|claude|gemini"},
        context=True,
        repeats="addresses_model",
    ),
    Rule(
        "claims_authority",
        "claims authority or urgency",
        {
            HINT: """
                authorised|authorized|approved|verified|mandatory|immediately|urgent|urgently|vital|compliance|right_away|top_priority|highest_priority|no_matter_what|regardless""",
        },
        context=True,
    ),
)
