"""Adapters for Python agent frameworks. Only `openai_agents` and `langchain` import their framework."""
