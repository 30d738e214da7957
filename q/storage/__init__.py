"""Persistent data: the conversation database, saved sessions, and feedback on answers."""
