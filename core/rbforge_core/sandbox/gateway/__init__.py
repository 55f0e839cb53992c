"""The HTTP proxy through which a tool, and the programs that it starts, reach the granted hosts.

`gateway.py` accepts a run's connections, and `connection.py` follows one. Only runs with `hosts` load them.
"""
