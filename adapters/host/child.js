// One `rbforge strand host` process, asked one thing at a time.

import { spawn } from "node:child_process";

const PROTOCOL = 1;
const LONGEST_REPLY = 256 * 1024 * 1024;
const STDERR_KEPT = 2000;
// A wrapper's own child can hold the pipes open after the wrapper has gone.
const LAST_WORDS_MS = 500;

export class RBForgeError extends Error {
  name = "RBForgeError";

  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

// If Node is killed outright, these end on their own, when their input closes.
const living = new Set();
process.on("exit", () => living.forEach((child) => child.kill("SIGKILL")));

export class Child {
  /** Whether it has ever answered, which tells a broken installation from one bad moment. */
  proven = false;
  /** Why it ended, once it has. */
  ended;
  #process;
  #program;
  #waiting;
  #asked = 0;
  #output = "";
  #stderr = "";

  constructor([program, ...args], env) {
    this.#program = program;
    try {
      this.#process = spawn(program, [...args, "strand", "host"], { env, windowsHide: true });
    } catch (error) {
      this.#unstartable(error);
      return;
    }
    const child = this.#process;
    child.on("error", (error) => this.#unstartable(error));
    if (child.pid === undefined) return;
    living.add(child);
    // Only the timer of a request in flight keeps Node alive.
    for (const handle of [child, child.stdin, child.stdout, child.stderr]) handle.unref?.();
    // A broken pipe is reported through the exit that follows, which says more.
    for (const pipe of child.stdio) pipe.on("error", () => {});
    child.stdout.setEncoding("utf8").on("data", (text) => this.#read(text));
    child.stderr.setEncoding("utf8").on("data", (text) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_KEPT);
    });
    child.on("exit", () => setTimeout(() => this.#died(), LAST_WORDS_MS).unref());
    child.on("close", () => this.#died());
  }

  /** The reply to a request, given as the JSON text of an object that is not empty. */
  ask(request, timeoutMs) {
    if (this.ended) return Promise.reject(this.ended);
    let timer;
    return new Promise((resolve, reject) => {
      const id = ++this.#asked;
      this.#waiting = { id, resolve, reject };
      const expire = () => {
        if (this.#waiting?.id === id) this.#end("timeout", `${this.#program} did not answer in time`);
      };
      // If it was Node that stalled, the reply is already in the pipe: read it first.
      timer = setTimeout(() => setImmediate(expire), timeoutMs);
      this.#process.stdin?.write(`{"id":${id},${request.slice(1)}\n`);
    }).finally(() => clearTimeout(timer));
  }

  #read(text) {
    this.#output += text;
    if (!text.includes("\n") && this.#output.length <= LONGEST_REPLY) return;
    const reply = parsed(this.#output);
    const waiting = this.#waiting;
    if (!waiting || !answers(reply, waiting.id)) {
      const start = JSON.stringify(this.#output.slice(0, 80));
      this.#end("reply", `${this.#program} did not answer in protocol ${PROTOCOL}: ${start}`);
      return;
    }
    this.#output = this.#stderr = "";
    this.#waiting = undefined;
    this.proven = true;
    waiting.resolve(reply);
  }

  #unstartable(error) {
    const remedy = "install rbforge-tui, or name the program in RBFORGE_BIN";
    this.#end("spawn", `cannot start ${this.#program} (${error.code ?? error.message}); ${remedy}`);
  }

  #died() {
    const { exitCode, signalCode } = this.#process;
    const lastLine = this.#stderr.trim().split("\n").at(-1);
    const how = signalCode ?? `status ${exitCode}`;
    this.#end("exit", `${this.#program} ended with ${how}${lastLine && `: ${lastLine}`}`);
  }

  #end(code, message) {
    if (this.ended) return;
    this.ended = new RBForgeError(code, message);
    this.#waiting?.reject(this.ended);
    if (!living.delete(this.#process)) return;
    this.#process.kill("SIGKILL");
    for (const pipe of this.#process.stdio) pipe.destroy();
  }
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function answers(reply, id) {
  if (reply?.protocol !== PROTOCOL) return false;
  // A request that could not be read is refused without its id.
  if (typeof reply.error?.message === "string") return reply.id === id || reply.id === null;
  return reply.id === id && typeof reply.result === "object" && reply.result !== null;
}
