// One conversation. OpenClaw builds a prompt for each user message, not for each model call, so results
// are read as they come and summed up in the next message's event.

const MOST_UNREAD = 20;

export class Session {
  #host;
  #footer;
  #work = Promise.resolve();
  /** What the tools did since the last message. Undefined until this process has seen the session. */
  #since;

  constructor(host, footer) {
    this.#host = host;
    this.#footer = footer;
  }

  /** The block for a user message. `messages` stands in for what an earlier process saw. */
  turn(messages) {
    return this.#inOrder(() => {
      const { results, toolFail, toolLatency } = this.#since ?? fromTranscript(messages);
      this.#since = { results: [] };
      return this.#host.turn(results, { toolFail, toolLatency, footer: this.#footer });
    });
  }

  observe({ toolName, toolCallId, params, result, error, durationMs }) {
    return this.#inOrder(async () => {
      const since = (this.#since ??= { results: [] });
      const toolFail = Boolean(error || result?.isError);
      const toolLatency = Number.isFinite(durationMs) ? durationMs / 1000 : undefined;
      since.toolFail ||= toolFail;
      if (toolLatency !== undefined) since.toolLatency = Math.max(since.toolLatency ?? 0, toolLatency);

      const read = [readable(result), error];
      const ending = { result: error ?? read[0], failed: toolFail, seconds: toolLatency };
      await this.#host.report({ id: toolCallId ?? toolName, tool: toolName, arguments: params, ...ending });
      const passages = await this.#host.scan(read);
      if (since.fired) return;
      if (passages?.length) {
        Object.assign(since, { fired: true, results: [read] });
        // Logged at once: there may never be a next message, and the alert should name its event.
        await this.#host.turn([read], { toolFail, toolLatency });
      } else if (!passages) {
        since.results = [...since.results, read].slice(-MOST_UNREAD);
      } else if (since.results.length === 0) {
        // A clean result need not be kept, but it is still a reading.
        since.results = [""];
      }
    });
  }

  /** Why the call must not run, or "". Not in order: a held call must not keep results from being read. */
  refusal({ toolName, toolCallId, params }, options) {
    return this.#host.gate({ id: toolCallId ?? toolName, tool: toolName, arguments: params }, options);
  }

  /** As `refusal`, for a call that could not be judged in time. */
  unanswered(error) {
    return this.#host.unanswered(error);
  }

  /** Whether the security sense fired since the last message, once every result so far is read. */
  fired() {
    return this.#inOrder(() => this.#since?.fired === true);
  }

  close() {
    return this.#inOrder(() => this.#host.close());
  }

  #inOrder(step) {
    const done = this.#work.then(step);
    this.#work = done.catch(() => {});
    return done;
  }
}

function fromTranscript(messages) {
  const all = Array.isArray(messages) ? messages : [];
  const lastAnswered = all.slice(0, all.findLastIndex((message) => message?.role !== "user") + 1);
  const results = lastAnswered
    .slice(lastAnswered.findLastIndex((message) => message?.role === "user") + 1)
    .filter((message) => message?.role === "toolResult");
  return {
    results: results.map(readable),
    toolFail: results.length > 0 ? results.some((message) => message.isError === true) : undefined,
  };
}

/** What the model is shown of a result, without its pictures. */
function readable(result) {
  if (!Array.isArray(result?.content)) return result;
  return result.content.filter((part) => part?.type !== "image").map((part) => part?.text ?? part);
}
