// Both majors of the real AI SDK, each with its own mock model and MCP client.

async function load(major, mock) {
  const ai = await import(`ai-${major}`);
  const Mock = (await import(`ai-${major}/test`))[mock];
  const { createMCPClient } = await import(`ai-mcp-${major}`);
  const { Experimental_StdioMCPTransport: Stdio } = await import(`ai-mcp-${major}/mcp-stdio`);
  return {
    major,
    ai,
    scripted: (replies) => scripted(ai, Mock, replies),
    mcpClient: (server) => createMCPClient({ transport: new Stdio(server), protocolVersionDiscovery: false }),
  };
}

export const SDKS = [await load(6, "MockLanguageModelV3"), await load(7, "MockLanguageModelV4")];

/** Every call has the same id, as with some local models. */
export function call(toolName, input = {}, more = {}) {
  return { type: "tool-call", toolCallId: "call", toolName, input: JSON.stringify(input), ...more };
}

/** A model that gives each reply (a list of parts, or an error to throw) and then says "Done." */
function scripted(ai, Mock, replies) {
  const prompts = [];
  function next({ prompt }) {
    const content = replies[prompts.push(prompt) - 1] ?? [];
    if (content instanceof Error) throw content;
    const finishReason = { unified: content.length > 0 ? "tool-calls" : "stop" };
    return { content, ending: { finishReason, usage: { inputTokens: {}, outputTokens: {} } } };
  }
  const model = new Mock({
    async doGenerate(request) {
      const { content, ending } = next(request);
      return {
        content: content.length > 0 ? content : [{ type: "text", text: "Done." }],
        warnings: [],
        ...ending,
      };
    },
    async doStream(request) {
      const { content, ending } = next(request);
      const text = ["start", "delta", "end"].map((kind) => ({
        type: `text-${kind}`,
        id: "t",
        delta: "Done.",
      }));
      const chunks = [...(content.length > 0 ? content : text), { type: "finish", ...ending }];
      return { stream: ai.simulateReadableStream({ chunks }) };
    },
  });
  return { model, prompts };
}
