"""What every pane is built on: the pane and dialog bases, engine calls, copying and the editor."""
