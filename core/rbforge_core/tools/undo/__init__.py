"""Recording what real runs change, keeping the earlier contents, and putting them back."""
