"""Tools, calls and results as plain text, for a model whose chat template has no place for them."""

from collections.abc import Sequence

from rbforge_core.base.clipping import as_text
from rbforge_core.base.data import Json

#: Without this stop, a small model goes on from its call to make up the result.
STOP = "<tool_response>"
_INSTRUCTIONS = (
    "These are your tools, each with the JSON Schema of its arguments:\n<tools>\n{tools}\n</tools>\n\n"
    "To call a tool, reply with exactly this and nothing else:\n"
    '<tool_call>{{"name": "TOOL_NAME", "arguments": {{"ARGUMENT_NAME": "VALUE"}}}}</tool_call>\n'
    "Its result comes back between <tool_response> tags."
)


def with_tools_in_prompt(messages: Sequence[Json], functions: Sequence[Json]) -> list[Json]:
    """Only the system, user and assistant roles remain, and the last two take turns."""
    system, *rest = messages
    instructions = _INSTRUCTIONS.format(tools="\n".join(map(as_text, functions)))
    plain = [system | {"content": f"{system['content']}\n\n{instructions}"}]
    for message in map(_as_plain, rest):
        if message["role"] == plain[-1]["role"]:
            plain[-1] = message | {"content": f"{plain[-1]['content']}\n{message['content']}"}
        else:
            plain.append(message)
    return plain


def _as_plain(message: Json) -> Json:
    if message["role"] == "tool":
        # A result must not be able to close its own tag and go on as the user. In JSON, \/ is still a slash.
        result = message["content"].replace("</tool_response", "<\\/tool_response")
        return {"role": "user", "content": f"<tool_response>{result}</tool_response>"}
    functions = [call["function"] for call in message.get("tool_calls", ())]
    calls = [
        f'<tool_call>{{"name": "{function["name"]}", "arguments": {function["arguments"]}}}</tool_call>'
        for function in functions
    ]
    kept = {key: value for key, value in message.items() if key != "tool_calls"}
    return kept | {"content": "\n".join(filter(None, [message["content"], *calls]))}
