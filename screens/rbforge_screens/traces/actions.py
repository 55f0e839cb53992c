"""The Traces pane's rows of the action table."""

from rbforge_widgets.actions import Actions

TRACES = Actions("traces", "Traces")
