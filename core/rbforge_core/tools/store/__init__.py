"""Keeping the memory file and the ledger in step."""
