"""What the Strand and Traces panes share: a log that is read on a thread and shown as it grows."""
