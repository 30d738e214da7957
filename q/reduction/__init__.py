"""Reduction of large input to a byte budget."""
