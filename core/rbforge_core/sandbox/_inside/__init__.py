"""The code that runs in the sandbox's own processes.

A bare interpreter loads this folder as a top-level package, so its imports are relative or from the
standard library. Keep them few, because each one slows the first run of every process.
"""
