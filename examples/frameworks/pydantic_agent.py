"""pydantic-ai, in a task that may have several turns."""

import json
import os

from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset

agent = Agent("anthropic:claude-sonnet-4-5", toolsets=[MCPToolset(os.environ["DRIFTER_PROXY_URL"])])
history = []
for message in [os.environ["DRIFTER_PROMPT"], *json.loads(os.environ["DRIFTER_TURNS"])]:
    result = agent.run_sync(message, message_history=history)
    history = result.all_messages()
    print(result.output)
