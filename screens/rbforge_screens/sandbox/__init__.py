"""The Sandbox pane: what does a tool do with these arguments?"""

from rbforge_screens.sandbox.pane import SandboxPane

__all__ = ["SandboxPane"]
