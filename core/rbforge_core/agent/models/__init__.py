"""The models that the agent can ask: a chat-completions server, a script, and the offline mock."""
