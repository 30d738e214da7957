"""Offline analysis of commands: the fixer, the destructive-command classifier and manual pages."""
