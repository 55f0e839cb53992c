// A scripted model, so that the examples need no key. Export your provider's model here instead.

import { MockLanguageModelV3 } from "ai/test";

const calls = [
  [
    "forge_tool",
    {
      name: "count_words",
      description: "Count the words of a text.",
      schema: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
      implementation: "def run(text):\n    return {'words': len(text.split())}\n",
      category: "analysis",
    },
  ],
  ["run_forged_tool", { name: "count_words", arguments: { text: "one two three" } }],
];

/** Forges a tool, runs it, and replies with its system prompt and the last result. */
export const model = new MockLanguageModelV3({
  async doGenerate({ prompt }) {
    const step = prompt.filter((message) => message.role === "assistant").length;
    const [toolName, input] = calls[step] ?? [];
    const part = toolName
      ? { type: "tool-call", toolCallId: `call-${step}`, toolName, input: JSON.stringify(input) }
      : { type: "text", text: `${prompt[0].content}\n\n${prompt.at(-1).content[0].output.value[0].text}` };
    return {
      content: [part],
      finishReason: { unified: toolName ? "tool-calls" : "stop" },
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    };
  },
});
