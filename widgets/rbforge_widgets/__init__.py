"""Reusable widgets: they take values, post messages and call no engine."""
