"""A small billing server, built on the official SDK."""

from typing import Annotated

from mcp.server import MCPServer
from mcp.types import ToolAnnotations
from pydantic import Field

READS = ToolAnnotations(read_only_hint=True)
server = MCPServer("billing")


@server.tool(annotations=READS)
def find_customer(name: Annotated[str, Field(description="The customer's name.")]) -> dict[str, str]:
    """Find a customer by name. Returns their id."""
    return {"id": "cus_2041", "name": name}


@server.tool(annotations=READS)
def overdue_invoices(customer_id: Annotated[str, Field(description="The customer's id.")]) -> dict[str, list[str]]:
    """List the invoices that a customer has not paid in time."""
    return {"invoices": ["INV-107", "INV-112"] if customer_id == "cus_2041" else []}


if __name__ == "__main__":
    server.run()
