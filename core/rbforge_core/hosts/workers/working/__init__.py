"""The side that executes."""
