"""Small tools to fill a workspace with, forged by the real engine."""

from rbforge_core.workspace import Workspace

SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}


def fields(name, returns="{'length': len(text)}", **more):
    return {
        "name": name,
        "description": f"Measure a text, as {name} does.",
        "schema": SCHEMA,
        "implementation": f"def run(text):\n    return {returns}\n",
        "category": "debugger",
        **more,
    }


def forge(name, returns="{'length': len(text)}", **more):
    result = Workspace().forge(fields(name, returns, **more))
    assert result["ok"], result
    return result
