"""Calls of forged tools that wait for a person: rehearsed first, and applied if they are allowed."""
