"""What a reviewer is shown, and what they decide."""
