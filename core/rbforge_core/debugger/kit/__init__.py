"""The source of the debugger tools. It runs in the sandbox, so it needs only the standard library."""
