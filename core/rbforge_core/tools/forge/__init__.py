"""The way of a proposal: check, test, decide, store."""
