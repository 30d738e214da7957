"""Operating system access: process information, detached processes and paths."""
