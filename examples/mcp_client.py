"""An MCP client that forges one tool that runs and one that waits for review. Run `python mcp_client.py`."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters
from script import PROPOSAL

# The client passes on almost none of the environment, and the server must open the workbench's state folder.
SERVER = StdioServerParameters(
    command=sys.executable,
    args=["-m", "rbforge_tui", "mcp", "--memory", "memory.rbmem"],
    env=dict(os.environ),
)
NEEDS_REVIEW = {
    "name": "kernel_release",
    "description": "Give the release of the running kernel.",
    "schema": {"type": "object", "properties": {}},
    "implementation": (
        "import subprocess\n\n"
        "def run():\n"
        "    return {'release': subprocess.check_output(['uname', '-r'], text=True).strip()}\n"
    ),
    "category": "shell",
    "grants": {"exec": ["uname"]},
}


async def main() -> None:
    async with Client(SERVER) as client:
        for proposal, arguments in ((PROPOSAL, {"text": "one two three"}), (NEEDS_REVIEW, {})):
            forged = (await client.call_tool("forge_tool", proposal)).structured_content
            ran = (await client.call_tool(proposal["name"], arguments)).structured_content
            print(f"{proposal['name']}: {forged['status']}: {ran['result'] if ran['ok'] else ran['error']}")


asyncio.run(main())
