"""`rbforge secrets`."""

import sys
from dataclasses import asdict
from pathlib import Path

import click

from rbforge_tui.cli.options import format_option, memory_option
from rbforge_tui.cli.output import say_json, say_table, warn


@click.group("secrets")
def command() -> None:
    """Keep tokens that tools may use but never see."""


# Extra arguments are refused below, because click's own message would print a value given by mistake.
@command.command("set", context_settings={"allow_extra_args": True})
@click.argument("name")
@click.option(
    "--host",
    "hosts",
    multiple=True,
    required=True,
    metavar="HOST[:PORT]",
    help="A host that it may be sent to. Repeat it for more.",
)
@click.option(
    "--from-env",
    "variable",
    default="",
    metavar="VARIABLE",
    help="Store no value: take it from this environment variable at each run.",
)
@memory_option
def set_secret(name: str, hosts: tuple[str, ...], variable: str, memory: Path) -> None:
    """Add or replace a secret. Its value is read from standard input, or from a hidden prompt."""
    from rbforge_core.base.files import decode_text
    from rbforge_core.sandbox.grant import check_secret_name
    from rbforge_core.sandbox.secret_store import LONGEST_VALUE, checked_hosts
    from rbforge_core.workspace import Workspace

    if click.get_current_context().args:
        raise click.UsageError("Give the value on standard input, not as an argument.")
    check_secret_name(name)
    hosts = checked_hosts(hosts)
    if variable or sys.stdin is None:
        value = ""
    elif sys.stdin.isatty():
        value = click.prompt(f"Value of {name}", hide_input=True, err=True)
    else:
        value = decode_text(sys.stdin.buffer.read(8 * LONGEST_VALUE), "standard input")
    Workspace(memory).set_secret(name, hosts, value=value, variable=variable)
    warn(f"{name} is set, for {', '.join(hosts)}.")


@command.command("list")
@memory_option
@format_option
def list_secrets(memory: Path, as_json: bool) -> None:
    """List the secrets, their hosts and the tools that were granted them. Values are never shown."""
    from rbforge_core.workspace import Workspace

    secrets = Workspace(memory).secrets()
    if as_json:
        say_json([asdict(secret) for secret in secrets])
    elif secrets:
        rows = (
            (
                secret.name,
                ", ".join(secret.hosts),
                f"${secret.variable}" if secret.variable else "stored",
                ", ".join(secret.tools),
            )
            for secret in secrets
        )
        say_table(("NAME", "HOSTS", "VALUE", "TOOLS"), rows)
    else:
        warn("No secrets. Add one with `rbforge secrets set NAME --host HOST`.")


@command.command()
@click.argument("name")
@memory_option
def remove(name: str, memory: Path) -> None:
    """Delete a secret. Tools that were granted it are refused until it is set again."""
    from rbforge_core.workspace import Workspace

    Workspace(memory).remove_secret(name)
    warn(f"{name} is removed.")
