"""Incremental Markdown rendering for terminals."""
