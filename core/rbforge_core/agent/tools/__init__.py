"""The tools that the agent is offered, and the bounds that they keep."""
