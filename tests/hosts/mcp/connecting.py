import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters, types


class Connection:
    """The real client on a real `rbforge mcp` process."""

    def __init__(self, client, changes):
        self.client = client
        self._changes = changes

    async def call(self, tool, arguments=None, *, fails=False):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error == fails, result
        return json.loads(result.content[0].text)

    async def tools(self):
        found, cursor = [], None
        while True:
            page = await self.client.list_tools(cursor=cursor)
            found += page.tools
            if not (cursor := page.next_cursor):
                assert len({tool.name for tool in found}) == len(found)
                return {tool.name: tool for tool in found}

    async def told_of_change(self):
        await asyncio.wait_for(self._changes.get(), 60)


@asynccontextmanager
async def connected(*options, mode="auto", cwd=None, page=None):
    changes = asyncio.Queue()

    async def on_message(message):
        if isinstance(message, types.ToolListChangedNotification):
            changes.put_nowait(message)

    # Filling a page of the real size takes seconds.
    paged = (
        f"import rbforge_core.hosts.mcp.catalog as c, rbforge_tui.__main__ as m\nc.PAGE = {page}\nm.main()"
    )
    arguments = [*(("-c", paged) if page else ("-m", "rbforge_tui")), "mcp", *map(str, options)]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ), cwd=cwd)
    async with Client(server, mode=mode, message_handler=on_message) as client:
        if mode == "legacy":
            yield Connection(client, changes)
        else:
            async with client.listen(tools_list_changed=True):
                yield Connection(client, changes)
