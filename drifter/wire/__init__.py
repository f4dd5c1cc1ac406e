"""Moving MCP messages over stdio and HTTP. Knows nothing of recording."""
