"""Types and functions that every layer uses.

An offline fix takes about 10 ms beyond Python's start-up, and importing `typing`, `dataclasses` or `pathlib` costs a
third of that or more. So the types on that path are plain classes, and paths are strings.
"""
