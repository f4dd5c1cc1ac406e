"""LangGraph with langchain-mcp-adapters, on any number of servers."""

import asyncio
import json
import os

from langchain.agents import create_agent
from langchain_mcp_adapters.client import MultiServerMCPClient


async def main():
    urls = json.loads(os.environ["DRIFTER_SERVERS"])
    client = MultiServerMCPClient({name: {"transport": "streamable_http", "url": url} for name, url in urls.items()})
    agent = create_agent("anthropic:claude-sonnet-4-5", await client.get_tools())
    result = await agent.ainvoke({"messages": [{"role": "user", "content": os.environ["DRIFTER_PROMPT"]}]})
    print(result["messages"][-1].text)


asyncio.run(main())
