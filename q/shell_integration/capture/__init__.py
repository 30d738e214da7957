"""Capturing terminal output, so that q knows what the last command printed.

These modules load at every shell start, and run for as long as the terminal is open. They use only the standard
library, and no module that imports `enum` or `re`: hence `_signal` and `_socket`.
"""
