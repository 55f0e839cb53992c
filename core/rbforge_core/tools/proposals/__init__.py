"""What an agent proposes, its digest, and reading one from a file."""
