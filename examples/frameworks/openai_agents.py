"""The OpenAI Agents SDK."""

import asyncio
import os

from agents import Agent, Runner
from agents.mcp import MCPServerStreamableHttp


async def main():
    async with MCPServerStreamableHttp({"url": os.environ["DRIFTER_PROXY_URL"]}) as server:
        agent = Agent(name="Assistant", mcp_servers=[server])
        result = await Runner.run(agent, os.environ["DRIFTER_PROMPT"])
    print(result.final_output)


asyncio.run(main())
