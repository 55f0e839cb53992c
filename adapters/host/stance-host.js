// What a Node loop calls once before each model call. Senses, stances and hashes are all Python's.

import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

import { RBForgeError } from "./child.js";
import { connect } from "./connection.js";
import { reportOnce } from "./report.js";
import { plainResults } from "./results.js";

const TIMEOUT_MS = 10_000;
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
  #connection;
  #timeoutMs;
  #onError;

  constructor({
    command,
    env,
    project = ".",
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
    abandoned.register(this, this.#connection.forget.bind(this.#connection, this.#settings.key, timeoutMs));
  }

  turn(toolResults, options) {
    return this.#quietly("", async () => {
      const { toolFail, toolLatency, ...rest } = options ?? {};
      const readings = { tool_fail: toolFail, tool_latency: toolLatency };
      return (await this.#take("turn", { ...rest, ...readings, ...this.#toScan(toolResults) })).block;
    });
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
    await this.#connection.forget(this.#settings.key, this.#timeoutMs);
  }

  #toScan(toolResults) {
    return { tool_texts: plainResults(toolResults), project: this.#project };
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

/** Resolved now, since the process is shared and may have started in another folder. */
export function absolute(path) {
  if (path instanceof URL) return fileURLToPath(path);
  return typeof path === "string" && path ? resolve(path) : path;
}
