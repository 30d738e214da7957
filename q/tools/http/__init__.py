"""The registry of HTTP tools."""
