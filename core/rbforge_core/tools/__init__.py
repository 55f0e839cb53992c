"""Proposals, findings, versions, the registry, review and runs."""
