"""Renders events for a terminal, as plain text, or as JSON."""
