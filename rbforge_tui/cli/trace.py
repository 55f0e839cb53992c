"""`rbforge trace`: traces as text."""

import click


@click.group("trace")
def command() -> None:
    """List traces, and show their steps."""
