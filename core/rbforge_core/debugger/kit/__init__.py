"""The source of the debugger tools. It runs in the sandbox, so it needs only the standard library.

`assembly` joins a tool's module and those that it imports into one file, so top-level names must differ
throughout. Patterns are possessive where a long line could otherwise make them backtrack.
"""
