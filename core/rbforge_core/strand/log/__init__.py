"""The strand file: its lines, its chain, replaying and verifying it, and appending to it."""
