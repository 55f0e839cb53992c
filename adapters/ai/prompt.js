// Reading and changing a prompt in the form that the SDK hands to a provider.

// An MCP result loses its error flag on the way here; this is how a failed one of ours begins.
const FORGE_FAILURE = '{"ok": false';

/** The results since the model last spoke, with those of the tools that its provider ran for it. */
export function newResults(prompt) {
  const lastReply = prompt.findLastIndex((message) => message.role === "assistant");
  const parts = prompt
    .slice(Math.max(lastReply, 0))
    .flatMap((message) => (Array.isArray(message.content) ? message.content : []));
  const asked = parts.filter((part) => part.type === "tool-call");
  const calls = parts
    .filter((part) => part.type === "tool-result")
    .map(({ toolCallId: id, toolName: tool, output }) => ({
      id,
      tool,
      arguments: asked.find((part) => part.toolCallId === id && part.toolName === tool)?.input,
      result: readable(output),
      failed: isFailure(output),
    }));
  const failed = calls.length > 0 ? calls.some((call) => call.failed) : undefined;
  return { results: calls.map((call) => call.result), failed, calls };
}

/** The prompt with `block` after its system prompt. */
export function withBlock(prompt, block) {
  const firstOther = prompt.findIndex((message) => message.role !== "system");
  const end = firstOther === -1 ? prompt.length : firstOther;
  const system = prompt[end - 1];
  // Provider options mark a message for caching, which a changing tail would defeat.
  if (!system || system.providerOptions) {
    return [...prompt.slice(0, end), { role: "system", content: block }, ...prompt.slice(end)];
  }
  const content = `${system.content}\n\n${block}`;
  return prompt.map((message, at) => (at === end - 1 ? { ...system, content } : message));
}

function readable(output) {
  // A denial's reason is the user's own words.
  if (output.type === "execution-denied") return "";
  return output.type === "content" ? output.value.map(partText) : output.value;
}

function partText(part) {
  if (part.type === "text") return part.text;
  const data = part.data?.data ?? part.data;
  if (data?.type === "text") return data.text;
  if (!/^text\b|json|xml/.test(part.mediaType ?? "")) return "";
  return typeof data === "string" ? Buffer.from(data, "base64") : data;
}

function isFailure({ type, value }) {
  if (type === "content") return value[0]?.text?.startsWith(FORGE_FAILURE) === true;
  return type.startsWith("error-") || value?.isError === true;
}
