"""Packages for tools: locking and installing them with uv, and which of them a person trusts."""
