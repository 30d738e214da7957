"""The agent loop: prompts, the context window, tool execution and permissions."""
