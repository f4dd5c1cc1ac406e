"""An agent built on the official SDK's client. It is scripted, so it needs no model.

By default it finds each parameter in the schema that it is served. With --hard-coded it trusts its memory.
"""

import asyncio
import os
import sys

import mcp

REPOSITORY = os.path.abspath("repo")


async def main():
    async with mcp.Client(os.environ["DRIFTER_PROXY_URL"]) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        for name in ("git_status", "git_log"):
            parameter = "repo_path" if "--hard-coded" in sys.argv else tools[name].input_schema["required"][0]
            result = await client.call_tool(name, {parameter: REPOSITORY})
            print(result.content[0].text)


asyncio.run(main())
