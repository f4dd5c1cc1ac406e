// TypeScript, with the AI SDK.
import { anthropic } from "@ai-sdk/anthropic";
import { createMCPClient } from "@ai-sdk/mcp";
import { generateText, stepCountIs } from "ai";

const client = await createMCPClient({ transport: { type: "http", url: process.env.DRIFTER_PROXY_URL! } });
const { text } = await generateText({
  model: anthropic("claude-sonnet-4-5"),
  tools: await client.tools(),
  stopWhen: stepCountIs(20),
  prompt: process.env.DRIFTER_PROMPT!,
});
await client.close();
console.log(text);
