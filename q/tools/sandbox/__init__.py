"""Confines a shell command with Landlock and seccomp. `confinement` is the interface; see docs/sandbox.md."""
