"""The protocol side: requests go to worker threads, and changes go to the client."""

import asyncio
import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

from mcp import MCPError, types
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ResourceUpdated, ToolsListChanged

from rbforge_core import __version__, sandbox
from rbforge_core.base.errors import RBForgeError, error_text
from rbforge_core.base.listed_names import listed_name
from rbforge_core.conversations.alerts import standing_alert
from rbforge_core.hosts import alerts
from rbforge_core.hosts.call_tracker import ReportedCall
from rbforge_core.hosts.mcp import stances
from rbforge_core.hosts.mcp.arguments import as_meant
from rbforge_core.hosts.mcp.catalog import ToolCatalog
from rbforge_core.hosts.mcp.conversation import Answer, ClientConversation
from rbforge_core.hosts.mcp.results import keep_whole, tool_result
from rbforge_core.tools.offering.offers import FORGE, GUIDANCE, RUN
from rbforge_core.tools.runs.running import Control
from rbforge_core.tools.versions.records import Origin
from rbforge_core.workspace import Workspace

_REGISTRY = types.Resource(
    uri="rbforge://registry",
    name="registry",
    description="The active forged tools, each with its version and digest.",
    mime_type="application/json",
)
_POLL_SECONDS = 0.25
_CALLS_AT_ONCE = 16

_Context = ServerRequestContext[Any]


def serve(workspace: Workspace) -> None:
    """Serve one client on stdin and stdout until it leaves."""
    # Calls have threads of their own, so that many at once cannot block a listing or a notification.
    with ThreadPoolExecutor(_CALLS_AT_ONCE) as callers:
        try:
            asyncio.run(_McpService(workspace, callers).run())
        except* (BrokenPipeError, ConnectionResetError):
            pass  # The client left with a reply on its way.


class _McpService:
    def __init__(self, workspace: Workspace, callers: ThreadPoolExecutor) -> None:
        self._workspace = workspace
        self._callers = callers
        self._toolbox = workspace.toolbox("mcp", reserved=stances.BY_NAME)
        self._catalog = ToolCatalog(self._toolbox)
        self._conversation = ClientConversation(workspace.registry)
        self._alert_window = alerts.window()
        self._places = [Path.cwd(), workspace.folder, Path(os.environ.get("CLAUDE_PROJECT_DIR", "."))]
        # Clients since 2026-07-28 subscribe to changes. Earlier ones are notified once they have initialised.
        self._bus = InMemorySubscriptionBus()
        self._handshaken: ServerSession | None = None

    async def run(self) -> None:
        server: Server[Any] = Server(
            "rbforge",
            version=__version__,
            instructions=GUIDANCE,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=self._list_resources,
            on_read_resource=self._read_resource,
            on_subscriptions_listen=ListenHandler(self._bus),
        )
        server.add_notification_handler("notifications/initialized", types.NotificationParams, self._greet)
        options = server.create_initialization_options(NotificationOptions(tools_changed=True))
        # From here on, stray output of this process and its children goes to stderr.
        async with stdio_server() as (incoming, outgoing):
            sandbox.warm()
            self._catalog.changed()
            watching = asyncio.create_task(self._watch())
            try:
                await server.run(incoming, outgoing, options)
            finally:
                watching.cancel()

    async def _greet(self, context: _Context, _params: types.NotificationParams) -> None:
        self._handshaken = context.session

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            await self._announce_change()

    async def _announce_change(self) -> None:
        if not await asyncio.to_thread(self._catalog.changed):
            return
        await self._bus.publish(ToolsListChanged())
        await self._bus.publish(ResourceUpdated(_REGISTRY.uri))
        if self._handshaken:
            await self._handshaken.send_tool_list_changed()

    async def _list_tools(
        self, _context: _Context, params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        return await asyncio.to_thread(self._catalog.page, params.cursor if params else None)

    async def _call_tool(
        self, context: _Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        cancel, key = Event(), (params.meta or {}).get("claudecode/toolUseId")
        client = context.session.client_params
        client_name = client.client_info.name if client else ""

        def gated() -> types.CallToolResult:
            name, arguments = as_meant(self._toolbox, params.name, params.arguments or {})
            answer, failed = self._conversation.call(
                client_name,
                ReportedCall(None, tool=name, arguments=arguments, key=key if isinstance(key, str) else None),
                is_wanted=lambda: not cancel.is_set(),
                run=partial(self._call, name, arguments, cancel),
            )
            return tool_result(
                answer,
                is_error=failed and not _is_hermes(client_name),
                keep_whole=partial(keep_whole, self._toolbox, name, arguments, answer),
            )

        try:
            result = await asyncio.get_running_loop().run_in_executor(self._callers, gated)
        except asyncio.CancelledError:
            cancel.set()
            raise
        if params.name == FORGE.name:
            # Before the result, so that the client can offer the tool in its very next model call.
            await asyncio.shield(self._announce_change())
        return result

    def _call(self, name: str, arguments: dict[str, Any], cancel: Event, origin: Origin) -> Answer:
        if offer := stances.BY_NAME.get(name):
            return stances.call(self._workspace, offer, arguments)
        origin = self._with_alert(origin) if name == FORGE.name else origin
        answer = self._toolbox.call(name, arguments, Control(origin=origin, cancel=cancel))
        if name == FORGE.name and answer["ok"]:
            answer["how_to_call"] = _how_to_call(answer["name"], answer["status"])
        return answer, not answer["ok"]

    def _with_alert(self, origin: Origin) -> Origin:
        if alert := alerts.recent(self._places, self._alert_window):
            return replace(origin, strand=alert.strand, event=alert.event, alert=alert.passage)
        standing = standing_alert(self._workspace.registry.ledger, origin.conversation or "")
        return replace(origin, alert=standing.text) if standing else origin

    async def _list_resources(
        self, _context: _Context, _params: types.PaginatedRequestParams | None
    ) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[_REGISTRY])

    async def _read_resource(
        self, _context: _Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        if params.uri != _REGISTRY.uri:
            raise MCPError(types.INVALID_PARAMS, f"no such resource; there is only {_REGISTRY.uri}")
        try:
            text = json.dumps(await asyncio.to_thread(self._catalog.document))
        except (RBForgeError, OSError) as error:
            raise MCPError(types.INTERNAL_ERROR, error_text(error)) from None
        contents = types.TextResourceContents(uri=_REGISTRY.uri, mime_type=_REGISTRY.mime_type, text=text)
        return types.ReadResourceResult(contents=[contents])


def _is_hermes(client_name: str) -> bool:
    """After three error results in a row, Hermes takes the server for unreachable and blocks all its tools.

    It introduces itself by the SDK's default name, so its installer sets the variable.
    """
    return "hermes" in os.environ.get("RBFORGE_MCP_HOST", client_name).lower()


def _how_to_call(name: str, status: str) -> str:
    """Some hosts, Codex among them, never read the tool list again."""
    when = "Call" if status == "registered" else "Once a person has approved it, call"
    return (
        f'{when} {RUN.name} with {{"name": "{name}", "arguments": {{...}}}}, '
        f"or {listed_name(name)} itself if that appears among your tools."
    )
