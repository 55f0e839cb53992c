"""The one path for tool code: begin, start, execute, finish."""
