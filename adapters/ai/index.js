// The stance as language model middleware, for the Vercel AI SDK 6 and 7.
//
// Middleware sees the request as the model will: the system prompt, which version 6 hides from
// `prepareStep`, and every result, whether it was thrown, approved later or made in the browser.

import { createHash } from "node:crypto";

import { reportOnce } from "../host/report.js";
import { newResults, withBlock } from "./prompt.js";

export { gateTools } from "./tools.js";

const MOST_RETRIES_HELD = 64;

export function stanceMiddleware(host, { footer } = {}) {
  // The SDK retries a failed request through the middleware. That is the same call, not a new event.
  const retries = new Map();
  const taken = new WeakMap();

  async function blockFor(prompt) {
    const key = retries.size > 0 && fingerprint(prompt);
    const held = retries.get(key);
    if (retries.delete(key)) return held;
    const { results, failed, calls } = newResults(prompt);
    return host.turn(results, { footer, toolFail: failed, calls });
  }

  async function watched(request, params) {
    try {
      return await request();
    } catch (error) {
      const call = taken.get(params);
      if (call && error?.isRetryable) {
        if (retries.size === MOST_RETRIES_HELD) retries.clear();
        retries.set(fingerprint(call.prompt), call.block);
      }
      throw error;
    }
  }

  return {
    // Version 6 asks for this value, and version 7 takes any.
    specificationVersion: "v3",
    async transformParams({ params }) {
      try {
        const block = await blockFor(params.prompt);
        if (!block) return params;
        const changed = { ...params, prompt: withBlock(params.prompt, block) };
        taken.set(changed, { prompt: params.prompt, block });
        return changed;
      } catch (error) {
        reportOnce(error);
        return params;
      }
    },
    wrapGenerate: ({ doGenerate, params }) => watched(doGenerate, params),
    wrapStream: ({ doStream, params }) => watched(doStream, params),
  };
}

function fingerprint(prompt) {
  try {
    return createHash("sha256").update(JSON.stringify(prompt)).digest("hex");
  } catch {
    return prompt;
  }
}
