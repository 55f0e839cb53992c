"""`rbforge packages`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rbforge_tui.cli.options import format_option, memory_option
from rbforge_tui.cli.output import say, say_json, say_table, warn

if TYPE_CHECKING:
    from rbforge_core.tools.packages.managing import Packages, TrustOutcome

_names_argument = click.argument("names", metavar="NAME...", nargs=-1, required=True)


@click.group("packages")
def command() -> None:
    """Choose the packages that tools may use without a review."""


@command.command("list")
@memory_option
@format_option
def list_packages(memory: Path, as_json: bool) -> None:
    """List the packages that you trust, and those that this workspace's tools name."""
    packages = _packages(memory).summaries()
    if as_json:
        say_json([package._asdict() for package in packages])
    elif packages:
        rows = (
            (one.name, "yes" if one.trusted else "no", ", ".join(one.versions) or "-", ", ".join(one.tools))
            for one in packages
        )
        say_table(("NAME", "TRUSTED", "VERSIONS", "TOOLS"), rows)
    else:
        warn("No package is trusted, and no tool names one.")


@command.command()
@_names_argument
@memory_option
@format_option
def trust(names: tuple[str, ...], memory: Path, as_json: bool) -> None:
    """Trust packages, and what they bring, in all of your workspaces.

    A tool that needs only trusted packages and no grant is admitted without a review.
    """
    from rbforge_core.tools.packages.well_known import resembled
    from rbforge_core.tools.proposals.requirements import package_name

    outcome = _packages(memory).trust(names, say_progress)
    plain = [package_name(name) for name in names]
    for name in filter(resembled, plain):
        warn(
            f"note: {name} is close to the well-known {resembled(name)}. If you meant that, untrust this one"
        )
    if as_json:
        say_json({"trusted": plain, **outcome._asdict()})
    else:
        say(f"Trusted {', '.join(plain)}.")
        say_trust_outcome(outcome)
    sys.exit(1 if outcome.problems else 0)


@command.command()
@_names_argument
@memory_option
@format_option
def untrust(names: tuple[str, ...], memory: Path, as_json: bool) -> None:
    """Stop trusting packages. The tools that were admitted through them stop, and wait in Review."""
    outcome = _packages(memory).untrust(names)
    if as_json:
        say_json({"untrusted": names, **outcome._asdict()})
        return
    say(f"No longer trusted: {', '.join(names)}.")
    for name in outcome.stopped:
        say(f"{name} is stopped, and waits in Review.")
    for name in outcome.still_approved:
        say(f"{name} still runs, because a person approved it. `rbforge review revoke {name}` stops it.")


@command.command()
@memory_option
@format_option
def prune(memory: Path, as_json: bool) -> None:
    """Delete downloads, and the environments that no admitted or waiting version uses."""
    from rbforge_core.base.limits import size_text

    pruned = _packages(memory).prune()
    if as_json:
        say_json(pruned._asdict())
    else:
        count = pruned.environments
        say(f"Removed {count} environment{'s' * (count != 1)}, and freed {size_text(pruned.size)}.")


def say_progress(step: str) -> None:
    warn(f"{step}...")


def say_trust_outcome(outcome: "TrustOutcome") -> None:
    from rbforge_core.base.visible import visible

    for name in outcome.admitted:
        warn(f"{name} is now active.")
    for name, problem in outcome.problems.items():
        warn(f"{name} still waits: {visible(problem)}")


def _packages(memory: Path) -> "Packages":
    from rbforge_core.workspace import Workspace

    return Workspace(memory).packages()
