"""Which tools use which secrets."""

from dataclasses import dataclass

from rbforge_core.sandbox import secret_store
from rbforge_core.tools.versions.registry import Registry


@dataclass(frozen=True)
class SecretSummary:
    """`variable` is set if the value comes from the environment. `tools` are those that were granted it."""

    name: str
    hosts: tuple[str, ...]
    variable: str
    tools: tuple[str, ...]


def summaries(registry: Registry) -> list[SecretSummary]:
    stored = secret_store.load()
    tools = registry.tools() if stored and registry.memory.stamp() else []
    grants = {tool.name: registry.version(tool.name).grant for tool in tools}
    return [
        SecretSummary(
            secret.name,
            secret.hosts,
            secret.variable,
            tuple(name for name, grant in grants.items() if secret.name in grant.secrets),
        )
        for secret in stored.values()
    ]
