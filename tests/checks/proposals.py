"""Proposals for tests that care only about a few of their fields."""

from rbforge_core.tools.proposals.proposal import Proposal


def proposal(source="def run(): return 1", properties=(), **fields):
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in properties}}
    usual = {"name": "my_tool", "description": "A tool for a test.", "category": "analysis", "schema": schema}
    return Proposal.from_fields(usual | {"implementation": source} | fields)
