"""Converts an OpenAPI description to registry entries. Imported only by `q tools import`."""
