"""The shell's last command: its record, its captured output, and a parser for its command line."""
