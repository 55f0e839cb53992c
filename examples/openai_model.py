"""A scripted model for the OpenAI Agents SDK."""

from agents import set_tracing_disabled
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from script import CALLS, last_reply

# The SDK would otherwise send a trace of the run to OpenAI.
set_tracing_disabled(True)


def _reply(call):
    return [assistant_message(last_reply(call.system_instructions, call.input[-1]["output"]))]


model = ScriptedModel(
    [
        *([function_call(name, arguments, call_id=name)] for name, arguments in CALLS),
        ModelStep(responder=_reply),
    ]
)
