// What a Node loop calls once before each model call. Senses, stances and hashes are all Python's.

import { createHash, randomUUID } from "node:crypto";
import { basename, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

import { RBForgeError } from "./child.js";
import { connect } from "./connection.js";
import { reportOnce } from "./report.js";
import { plainCall, plainResults } from "./results.js";

const TIMEOUT_MS = 10_000;
const POLL_MS = 40;
// A server that makes a host for each conversation, and never closes one, must not fill the process.
const abandoned = new FinalizationRegistry((forget) => forget());

export class StanceHost {
  last;
  passages = [];
  events = 0;
  head;
  error;
  #settings;
  #project;
  #conversation;
  #connection;
  #timeoutMs;
  #onError;

  constructor({
    command,
    env,
    project = ".",
    memory,
    conversation,
    timeoutMs = TIMEOUT_MS,
    onError = reportOnce,
    ...settings
  } = {}) {
    if (!(timeoutMs > 0)) throw new RangeError(`timeoutMs must be a positive number, not ${timeoutMs}`);
    const { persona, strand, state, checkpointEvery, ...rest } = settings;
    this.#settings = {
      ...rest,
      key: randomUUID(),
      persona: absolute(persona),
      strand: absolute(strand),
      state: absolute(state),
      checkpoint_every: checkpointEvery,
    };
    this.#project = project === false ? undefined : absolute(project);
    this.#connection = connect(command, env);
    this.#timeoutMs = timeoutMs;
    this.#onError = onError;
    const file = memory ?? env?.RBFORGE_MEMORY ?? process.env.RBFORGE_MEMORY;
    if (memory || this.#project) {
      this.#conversation = {
        id: conversation ?? conversationId(this.#settings),
        memory: absolute(file || resolve(this.#project, "memory.rbmem")),
        host: settings.labels?.host,
      };
    }
    abandoned.register(this, this.#connection.forget.bind(this.#connection, this.#names(), timeoutMs));
  }

  turn(toolResults, options) {
    return this.#quietly("", async () => {
      const { toolFail, toolLatency, calls, ...rest } = options ?? {};
      const readings = { tool_fail: toolFail, tool_latency: toolLatency, calls: calls?.map(plainCall) };
      return (await this.#take("turn", { ...rest, ...readings, ...this.#toScan(toolResults) })).block;
    });
  }

  async gate(call, { signal, waitMs } = {}) {
    if (!this.#conversation) return "";
    try {
      const seconds = waitMs === undefined ? undefined : waitMs / 1000;
      const request = { op: "gate", conversation: this.#conversation, call: plainCall(call), seconds };
      let answer = await this.#ask(request);
      for (let asked = 0; answer.ticket; asked += 1) {
        // Most calls are not held, and only need a moment to be recorded.
        if (asked > 2) await sleep(POLL_MS);
        answer = await this.#ask({ op: "wait", ticket: answer.ticket, cancel: signal?.aborted });
      }
      return answer.refusal ?? "";
    } catch (error) {
      return this.unanswered(error);
    }
  }

  unanswered(error) {
    if (this.#connection.hasAnswered) {
      this.#report(error);
      return `the call was denied, since a person may have paused this agent: ${error.message}`;
    }
    // Where rbforge has never worked the agent goes on, as it does without a stance.
    const warning = `tool calls are running unwatched, and cannot be paused or stopped: ${error.message}`;
    this.#report(new RBForgeError(error.code ?? "timeout", warning));
    return "";
  }

  async report(call) {
    if (!this.#conversation) return;
    await this.#quietly(undefined, () =>
      this.#ask({ op: "report", conversation: this.#conversation, call: plainCall(call) }),
    );
  }

  event(inputs, options) {
    return this.#quietly(undefined, async () => (await this.#take("event", { ...options, inputs })).stance);
  }

  scan(toolResults) {
    return this.#quietly(undefined, async () => {
      const { passages } = await this.#ask({ op: "scan", ...this.#toScan(toolResults) });
      if (!Array.isArray(passages)) throw new RBForgeError("reply", "the reply to a scan has no passages");
      return passages;
    });
  }

  async status() {
    return (await this.#ask({ op: "status", host: this.#settings })).status;
  }

  verify({ head } = {}) {
    return this.#ask({ op: "verify", host: this.#settings, head }, this.#replayMs());
  }

  receipts() {
    return this.#ask({ op: "receipts", host: this.#settings }, this.#replayMs());
  }

  async close() {
    await this.#connection.forget(this.#names(), this.#timeoutMs);
  }

  #names() {
    return { key: this.#settings.key, conversation: this.#conversation };
  }

  #toScan(toolResults) {
    return { tool_texts: plainResults(toolResults), project: this.#project, conversation: this.#conversation };
  }

  #replayMs() {
    return this.#timeoutMs * (1 + this.events / 1000);
  }

  async #take(op, { elapsedHours, ...fields }) {
    const taken = await this.#ask({ ...fields, op, host: this.#settings, elapsed_hours: elapsedHours });
    if (typeof taken.block !== "string") throw new RBForgeError("reply", `the reply to ${op} has no block`);
    this.last = taken.stance;
    this.passages = taken.passages;
    this.events = taken.event;
    this.head = taken.head ?? undefined;
    return taken;
  }

  async #ask(request, timeoutMs = this.#timeoutMs) {
    const { result, error, warnings } = await this.#connection.send(request, timeoutMs);
    for (const warning of warnings ?? []) this.#report(new RBForgeError("warning", warning));
    if (error) throw new RBForgeError(error.code, [error.path, error.message].filter(Boolean).join(": "));
    return result;
  }

  async #quietly(fallback, work) {
    try {
      const result = await work();
      this.error = undefined;
      return result;
    } catch (error) {
      this.error = error;
      this.#report(error);
      return fallback;
    }
  }

  async #report(error) {
    try {
      await this.#onError(error);
    } catch {
      reportOnce(error);
    }
  }
}

/** The same for each process that continues a strand, so that a pause outlasts a restart. */
function conversationId({ strand, key }) {
  if (typeof strand !== "string") return `node-${key.slice(0, 8)}`;
  const stem = basename(strand, ".strand").replace(/[^a-z0-9-]/gi, "_").slice(0, 24);
  return `node-${stem}-${createHash("sha256").update(strand).digest("hex").slice(0, 8)}`;
}

/** Resolved now, since the process is shared and may have started in another folder. */
export function absolute(path) {
  if (path instanceof URL) return fileURLToPath(path);
  return typeof path === "string" && path ? resolve(path) : path;
}
