"""Find out whether an agent survives a change to its MCP tools."""

__version__ = "0.3.0"
