"""Look-ups on the MCP servers that the operator lists."""
