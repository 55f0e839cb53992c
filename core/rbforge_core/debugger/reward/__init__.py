"""The reward: points for what a goal's events show."""
