"""The Claude Agent SDK, with no built-in tool and no server but Drifter's."""

import asyncio
import os

from claude_agent_sdk import ClaudeAgentOptions, ResultMessage, query

OPTIONS = ClaudeAgentOptions(
    mcp_servers={"tools": {"type": "http", "url": os.environ["DRIFTER_PROXY_URL"]}},
    allowed_tools=["mcp__tools"],
    tools=[],
    setting_sources=[],
    strict_mcp_config=True,
)


async def main():
    async for message in query(prompt=os.environ["DRIFTER_PROMPT"], options=OPTIONS):
        if isinstance(message, ResultMessage):
            print(message.result)


asyncio.run(main())
