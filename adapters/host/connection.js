// The queue in front of the process that all hosts share. It starts a new process when one is lost.

import { Child, RBForgeError } from "./child.js";

const REST_MS = 60_000;
const MEGABYTE = 1024 * 1024;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const connections = new Map();

/** The program and its first arguments. */
export function commandLine(command) {
  return [command ?? (process.env.RBFORGE_BIN || "rbforge")].flat();
}

export function connect(command, env) {
  const line = commandLine(command);
  const key = JSON.stringify([line, env]);
  if (!connections.has(key)) connections.set(key, new Connection(line, env));
  return connections.get(key);
}

class Connection {
  /** Whether any process of this command has answered, now or earlier. */
  hasAnswered = false;
  #command;
  #env;
  #child;
  #queue = Promise.resolve();
  #restUntil = 0;

  constructor(command, env) {
    this.#command = command;
    this.#env = env;
  }

  /** Requests go in the order given, and a request's time starts when its turn comes. */
  send(request, timeoutMs) {
    let text;
    try {
      text = JSON.stringify(request);
    } catch (error) {
      throw new RBForgeError("input", `the request cannot be written as JSON: ${error.message}`);
    }
    // Long results take longer to read, and must not escape the sense that way.
    const allowed = Math.min(timeoutMs * Math.ceil(text.length / MEGABYTE), LONGEST_TIMER_MS);
    return this.#inTurn(() => this.#exchange(text, allowed));
  }

  /** Drop a host from the process. No process is started for this. */
  forget(names, timeoutMs) {
    const request = JSON.stringify({ op: "close", ...names });
    return this.#inTurn(() => this.#child?.ask(request, timeoutMs)).catch(() => {});
  }

  #inTurn(work) {
    const done = this.#queue.then(work);
    this.#queue = done.then(
      () => {},
      () => {},
    );
    return done;
  }

  async #exchange(text, timeoutMs) {
    if (performance.now() < this.#restUntil) throw this.#child.ended;
    if (!this.#child || this.#child.ended) {
      this.#child = new Child(this.#command, { ...process.env, ...this.#env });
    }
    const child = this.#child;
    try {
      const reply = await child.ask(text, timeoutMs);
      this.hasAnswered = true;
      return reply;
    } catch (error) {
      // It may have died before it was asked. A new process is unproven, so this repeats only once.
      if (error.code === "exit" && child.proven) return this.#exchange(text, timeoutMs);
      // A program that hangs from the start must not cost every model call the whole wait.
      if (error.code === "timeout" && !child.proven) this.#restUntil = performance.now() + REST_MS;
      throw error;
    }
  }
}
