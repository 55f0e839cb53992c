"""Which versions there are, and where each stands."""
