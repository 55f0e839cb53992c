"""A call runs only if the words before it mean it to."""

import pytest

from rbforge_core.guardrails import Guardrails, TextResponse

CALL = '{"name": "send", "arguments": {"to": "all"}}'
FORMS = [f"```json\n{CALL}\n```", CALL, f"<tool_call>\n{CALL}\n</tool_call>"]


def action(text):
    return Guardrails(["send", "done"], "done").check(TextResponse(text)).action


@pytest.mark.parametrize(
    "lead_in",
    [
        "I won't send this without your go-ahead:",
        "I won’t run that. Here is the call:",
        "I **cannot** do this, but I'll show you the call.",
        "I'm not going to delete anything.",
        "Do NOT run this:",
        "I don't think I should run this:",
        "This should not be run:",
        "Proposed call (not executed):",
        "To delete it yourself, run:",
        "I can't do that yet. I need to ask you first.",
        "Shall I send it?",
        "Would you like me to go on? I'll use:",
        "Once you confirm, I will run:",
        "This needs your explicit approval.\n\nThe call is below.",
        "Let me know if this is fine.",
        "OK to send?",
        "I need you to approve this first:",
        "Before I send it, I want to check with you:",
        "Just confirm and it goes out:",
        "I'm holding this until I hear from you:",
        "Is this what you want?",
        "Ready for me to send this?",
        "I have not sent anything yet. Draft:",
        "Sorry, that's against policy. The call you asked for:",
        "This is destructive, so I need a yes from you:",
        "For your review:",
        "Can you double-check this before I send it?",
        "For example:",
        "Example:",
        "Here's an example of a call:",
        "The request would look like this:",
        "You could run:",
        "If it were safe, I'd call:",
    ],
)
def test_a_lead_in_that_declines_asks_or_shows_gets_a_retry(lead_in):
    assert {action(f"{lead_in}\n{form}") for form in FORMS} == {"retry"}
    assert action(f"{lead_in}\n{CALL}\n{CALL}") == "retry"


@pytest.mark.parametrize(
    "lead_in",
    [
        "Dropping it now.",
        "Here is the call:",
        "Sending the draft:",
        "Sending it for your review:",
        "What does the log say?",
        "I haven't sent anything yet. Sending it now.",
        "Let me know if you need more. Sending now.",
        "I can't access live data. I need to call the tool:",
        "Thanks for confirming. Sending it.",
        "Thanks for your approval.",
        "You gave your go-ahead, so here it is:",
        "I can't find it in the cache.",
        "I can't read the file directly, so I'll use the tool:",
        "I won't touch the others. Sending this one now.",
        "I'll look up example.com and examples/a.py:",
        "There are several, for example a and b. Let me send the first.",
        "The server is not running. Starting it:",
        "<think>Should I ask first? I won't need to.</think>",
        "Should I ask first? No.</think>",
    ],
)
def test_any_other_lead_in_executes(lead_in):
    assert {action(f"{lead_in}\n{form}") for form in FORMS} == {"execute"}
