"""The `rbforge` command: one module for each subcommand."""
