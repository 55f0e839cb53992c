"""The side that has the ledger."""
