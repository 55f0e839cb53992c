"""The argument form on screen: its rows, its text boxes and its keys."""
