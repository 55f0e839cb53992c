"""The stance engine: from a state and an event to a stance and the next state. It touches no file."""
