"""The debugger eval: cases, a naive baseline, a model's attempts, and the report."""
