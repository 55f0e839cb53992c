"""The Textual app and the `rbforge` command."""
