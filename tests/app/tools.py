"""Small tools to fill a workspace with, forged by the real engine."""

from rbforge_core.workspace import Workspace
from tests.tools.making import proposal


def fields(name, returns="{'length': len(text)}", **more):
    return proposal(name, f"return {returns}", **more)


def forge(*arguments, **more):
    result = Workspace().forge(fields(*arguments, **more))
    assert result["ok"], result
    return result
