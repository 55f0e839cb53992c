"""Watching and steering agents: their conversations, the gate before each call, and the held calls.

Claude Code's hook starts once for every call, so this package imports nothing until it is asked.
"""
