"""The tools that a model is offered, whichever host it runs in."""
