"""The MCP front end, for agents."""
