// An AI SDK agent that forges tools and leaves a strand. Copy this folder, and in the copy:
//   npm install --install-links CHECKOUT/adapters ai @ai-sdk/mcp zod && node ai-sdk.js

import { createMCPClient } from "@ai-sdk/mcp";
import { Experimental_StdioMCPTransport as Stdio } from "@ai-sdk/mcp/mcp-stdio";
import { generateText, stepCountIs, wrapLanguageModel } from "ai";
import { StanceHost, mcpServer } from "rbforge-adapters";
import { stanceMiddleware } from "rbforge-adapters/ai";

import { model } from "./model.js";

const transport = new Stdio(mcpServer({ memory: "memory.rbmem" }));
// Discovery gives a server one second to start, and leaves a slower one unusable.
const forge = await createMCPClient({ transport, protocolVersionDiscovery: false });
const host = new StanceHost({ strand: "agent.strand", labels: { agent: "counter" } });
try {
  const { text } = await generateText({
    model: wrapLanguageModel({ model, middleware: stanceMiddleware(host) }),
    tools: await forge.tools(),
    stopWhen: stepCountIs(8),
    system: "When you lack a tool, forge it.",
    prompt: "How many words are in 'one two three'?",
  });
  console.log(text);
  console.log("verified:", (await host.verify({ head: host.head })).ok);
} finally {
  await forge.close();
}
