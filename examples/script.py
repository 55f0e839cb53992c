"""What the examples' scripted models do, so that none of them needs a key: forge a tool, then call it."""

QUESTION = "How many words are in 'one two three'?"
PROPOSAL = {
    "name": "count_words",
    "description": "Count the words of a text.",
    "schema": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
    "implementation": "def run(text):\n    return {'words': len(text.split())}\n",
    "category": "analysis",
}
CALLS = [("forge_tool", PROPOSAL), ("count_words", {"text": "one two three"})]


def last_reply(system_prompt: object, last_result: object) -> str:
    """Shows what the model was sent."""
    return f"{system_prompt}\n\n{last_result}"
