"""The widgets of an argument form."""

from rbforge_widgets.form.boxes import JsonBox, PlainBox, fits_a_box
from rbforge_widgets.form.view import FormView

__all__ = ["FormView", "JsonBox", "PlainBox", "fits_a_box"]
