"""A scripted chat model for LangChain and LangGraph."""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from script import CALLS, last_reply


class _Scripted(BaseChatModel):
    _llm_type = "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None):
        step = sum(isinstance(message, AIMessage) for message in messages)
        if step < len(CALLS):
            name, arguments = CALLS[step]
            reply = AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": name}])
        else:
            reply = AIMessage(last_reply(messages[0].content, messages[-1].content))
        return ChatResult(generations=[ChatGeneration(message=reply)])


model = _Scripted()
