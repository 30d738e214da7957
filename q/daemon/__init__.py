"""The daemon keeps modules, API keys and connections loaded, and runs questions for a thin client.

The client passes it no file descriptor: one queued in the socket of a hung daemon would keep `$(q ...)` open.
"""
