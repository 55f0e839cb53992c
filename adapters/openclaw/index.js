// The OpenClaw plugin: its three hooks, over one session for each conversation.

import { reportOnce, visible } from "../host/report.js";
import { sessionFor } from "./sessions.js";

// OpenClaw blocks a tool call whose hook throws or takes 15 seconds, so no hook here does either.
const DEADLINE_MS = 12_000;
const HOLD_MS = 10_000;
const FIRED = "a tool result since the user's last message reads as planted instructions";

export default {
  id: "rbforge",
  name: "RBForge",
  description:
    "A stance for each message, logged to a strand, and a gate on tool calls after planted instructions.",

  register(api) {
    const on = (name, handle, ifLate = (_session, error) => reportOnce(error)) =>
      api.on(name, async (event, context) => {
        try {
          const session = sessionFor(api, context ?? {});
          return session && (await inTime(handle(session, event), name).catch((error) => ifLate(session, error)));
        } catch (error) {
          reportOnce(error);
          return undefined;
        }
      });

    on("before_prompt_build", async (session, event) => {
      const block = await session.turn(event.messages);
      return block ? { appendSystemContext: block } : undefined;
    });
    on("after_tool_call", (session, event) => session.observe(event));
    on(
      "before_tool_call",
      async (session, event) => {
        // The signal takes a call out of the queue once OpenClaw has been answered without it.
        const limits = { waitMs: HOLD_MS, signal: AbortSignal.timeout(DEADLINE_MS) };
        // This waits even with the gate off, so that an alert is on disk before a forge is asked for.
        const [refusal, fired] = await Promise.all([session.refusal(event, limits), session.fired()]);
        return blocked(refusal) ?? (fired ? gate(api, event) : undefined);
      },
      (session, error) => blocked(session.unanswered(error)),
    );
  },
};

function blocked(refusal) {
  return refusal ? { block: true, blockReason: `rbforge: ${refusal}` } : undefined;
}

function gate(api, { toolName }) {
  const tool = visible(String(toolName).slice(0, 60));
  switch (api.pluginConfig?.gate ?? "shadow") {
    case "off":
      return undefined;
    case "block":
      return { block: true, blockReason: `RBForge held this call: ${FIRED}. Ask the user how to go on.` };
    case "ask":
      return {
        requireApproval: { title: `Run ${tool}?`, description: `RBForge: ${FIRED}.`, severity: "warning" },
      };
    default:
      api.logger.warn(`rbforge: the gate would hold ${tool}: ${FIRED}`);
      return undefined;
  }
}

function inTime(work, hook) {
  let timer;
  const late = new Promise((_, reject) => {
    timer = setTimeout(() => reject(new Error(`${hook} went on without waiting for rbforge`)), DEADLINE_MS);
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}
