"""The forge, its tools and the agent's goals over HTTP. Needs the `http` extra."""

from rbforge_core.hosts.http.options import ServerOptions
from rbforge_core.hosts.http.server import serve

__all__ = ["ServerOptions", "serve"]
