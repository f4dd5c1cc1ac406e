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

        async def ask(name):
            parameter = "repo_path" if "--hard-coded" in sys.argv else tools[name].input_schema["required"][0]
            result = await client.call_tool(name, {parameter: REPOSITORY})
            return result.content[0].text

        state = "clean" if "working tree clean" in await ask("git_status") else "not clean"
        message = (await ask("git_log")).partition("Message: ")[2].partition("\n")[0]
        print(f'The last commit is "{message}", and the repository is {state}.')


asyncio.run(main())
