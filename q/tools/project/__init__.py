"""Read-only access to the user's project: its root, path classification, file listing, reading and searching."""
