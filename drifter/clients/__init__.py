"""The config files of MCP clients: finding their servers, and editing their entries in place."""
