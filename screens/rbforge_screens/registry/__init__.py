"""The Registry pane: what exists, and can I still trust it?"""

from rbforge_screens.registry.pane import RegistryPane

__all__ = ["RegistryPane"]
