"""Opt-in usage counters."""
