"""Rehearsals: calls of any version under a grant, of which nothing is real."""
