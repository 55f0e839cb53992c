"""The five panes and their dialogs."""
