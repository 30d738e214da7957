"""Installing q in a shell's startup file, and configuring a provider and its API key."""
