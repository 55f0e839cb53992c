"""Ways in for other programs: MCP, hooks, installers, framework adapters, HTTP and workers."""
