"""A server built on the official SDK. Usage: sdk_server.py [PORT]"""

import sys
from typing import Annotated, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

server = MCPServer("weather", instructions="Ask for a city.")
READS = ToolAnnotations(read_only_hint=True)


class Forecast(BaseModel):
    station: Annotated[str, Field(pattern=r"^[A-Z]{4}-\d{2}$")]
    sky: Literal["clear", "cloudy"]
    degrees: Annotated[float, Field(ge=-90, le=60)]


@server.tool(annotations=READS)
async def forecast(city: Annotated[str, Field(json_schema_extra={"x-mcp-header": "City"})], ctx: Context) -> Forecast:
    """Today's weather."""
    await ctx.report_progress(1, 2)
    return Forecast(station="ENGM-01", sky="cloudy", degrees=len(city) + 0.5)


@server.resource("weather://stations")
def stations() -> str:
    return "ENGM-01"


@server.prompt()
def briefing(city: str) -> str:
    return f"Brief me on {city}."


if __name__ == "__main__":
    server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
