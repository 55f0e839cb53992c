"""`rbforge completion`."""

import click
from click.shell_completion import shell_complete


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print a script that completes commands, options and tool names.

    \b
    bash, zsh:  eval "$(rbforge completion bash)"
    fish:       rbforge completion fish | source
    """
    shell_complete(context.find_root().command, {}, "rbforge", "_RBFORGE_COMPLETE", f"{shell}_source")
