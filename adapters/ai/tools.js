// The gate for the AI SDK's tools. Middleware sees only the model's side, so it cannot hold a call.

export function gateTools(host, tools) {
  const entries = Object.entries(tools).map(([name, tool]) => [
    name,
    typeof tool.execute === "function" ? { ...tool, execute: gated(host, name, tool) } : tool,
  ]);
  return Object.fromEntries(entries);
}

function gated(host, name, tool) {
  async function* outputs(input, options) {
    const call = { id: options?.toolCallId, tool: name, arguments: input };
    const ending = { failed: true };
    try {
      const refusal = await host.gate(call, { signal: options?.abortSignal });
      if (refusal) throw new Error(refusal);
      const given = await tool.execute(input, options);
      for await (const output of given?.[Symbol.asyncIterator] ? given : [given]) {
        ending.result = output;
        yield output;
      }
      ending.failed = ending.result?.isError === true;
    } catch (error) {
      ending.result = error?.message ?? error;
      throw error;
    } finally {
      await host.report({ ...call, ...ending });
    }
  }

  // The SDK streams what a generator yields as preliminary results, so only a generator stays one.
  if (tool.execute[Symbol.toStringTag] === "AsyncGeneratorFunction") return outputs;
  return async (input, options) => {
    let last;
    for await (last of outputs(input, options));
    return last;
  };
}
