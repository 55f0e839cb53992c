"""The code that runs in the sandbox's own processes.

A bare interpreter loads this folder as a top-level package, so its imports are relative or from the
standard library, and few: every process's first run pays for them.
"""
