export interface ProcessOptions {
  /** The program, or the program and its first arguments. Default: `RBFORGE_BIN`, else `rbforge`. */
  command?: string | readonly string[];
  /** Variables to add to its environment. */
  env?: Record<string, string>;
}

export interface StanceHostOptions extends ProcessOptions {
  /** A YAML or JSON file, or the document itself. Default: the default persona. */
  persona?: string | URL | Record<string, unknown>;
  seed?: number;
  /** The strand to begin or continue. */
  strand?: string | URL;
  /** A file for the state, so that reopening a long strand replays nothing. */
  state?: string | URL;
  /** The name in the block. */
  name?: string;
  clock?: "fixed" | "real" | "saved";
  labels?: Record<string, string>;
  checkpointEvery?: number;
  /**
   * After the security sense fires, tools forged over MCP in or under this folder go to Review.
   * Default: the current folder. `false` turns this off.
   */
  project?: string | URL | false;
  /**
   * The memory file whose workbench shows and steers this conversation. Default: `RBFORGE_MEMORY`, else
   * `memory.rbmem` in `project`. With `project: false` and no `memory`, nothing is recorded or held.
   */
  memory?: string | URL;
  /** Its id in `rbforge conversations list`. Default: one made from `strand`. */
  conversation?: string;
  /** How long to wait for an answer, for each megabyte sent. Default: 10,000. */
  timeoutMs?: number;
  /** Hears of every failure. Default: one line on stderr for each cause. */
  onError?: (error: RBForgeError) => void;
}

export interface EventOptions {
  /** Readings for the persona's own senses. */
  senses?: Record<string, unknown>;
  src?: string;
  elapsedHours?: number;
  /** An address to log with the event, such as `trace:GOAL/4`. */
  link?: string;
}

export interface ToolCall {
  /** Your loop's id for the call, by which its result is matched to it. */
  id?: string;
  tool: string;
  arguments?: unknown;
}

export interface FinishedCall extends ToolCall {
  result?: unknown;
  failed?: boolean;
  seconds?: number;
}

export interface TurnOptions extends EventOptions {
  /** The calls that gave the results, for the workbench. Those that were reported already are listed once. */
  calls?: FinishedCall[];
  /** The persona's inputs. */
  inputs?: Record<string, unknown>;
  /** Ask the model to end its reply with a one-line summary of the stance. */
  footer?: boolean;
  toolFail?: boolean;
  /** In seconds. */
  toolLatency?: number;
}

export interface Stance {
  line: string;
  why: string;
  status: string;
  /** For alerts read `active`: a habit is `bound` only when the evidence alone would have broken it. */
  habits: { active: string[]; bound: string[] };
  [field: string]: unknown;
}

/** Text that set the security sense off. It is untrusted. */
export interface Passage {
  text: string;
  rule: string;
  why: string;
}

export interface Verdict {
  ok: boolean;
  events?: number;
  diverges?: string;
  line?: number;
  [field: string]: unknown;
}

export interface Receipts {
  all_match: boolean;
  events: Record<string, unknown>[];
  [field: string]: unknown;
}

export class RBForgeError extends Error {
  constructor(code: string, message: string);
  /** `spawn`, `exit`, `timeout`, `reply`, `warning`, or a code of `rbforge strand` such as `paused`. */
  code: string;
}

/** One individual for one conversation. Hosts with the same `command` and `env` share one process. */
export class StanceHost {
  constructor(options?: StanceHostOptions);
  /** The stance of the last event that was taken. */
  readonly last: Stance | undefined;
  /** What set the security sense off in that event. */
  readonly passages: Passage[];
  /** That event's number. */
  readonly events: number;
  /** The hash of the strand's last line, as of that event. */
  readonly head: string | undefined;
  /** Why the last `turn`, `event` or `scan` failed, if it did. */
  readonly error: RBForgeError | undefined;
  /** Takes an event from the results since the last model call, and gives the block; "" on failure. */
  turn(toolResults?: unknown, options?: TurnOptions): Promise<string>;
  /**
   * Ask before each tool call. It waits while a person holds the call, and gives "" if the call may run.
   * Otherwise it gives the reason: hand that to the model as the call's result.
   */
  gate(call: ToolCall, options?: { signal?: AbortSignal; waitMs?: number }): Promise<string>;
  /**
   * What `gate` gives when rbforge fails, for a loop whose own deadline passes first: a reason to deny the
   * call, or "" and a warning if rbforge has never answered.
   */
  unanswered(error: Error): string;
  /** Records how a call ended, without waiting for the next `turn`. */
  report(call: FinishedCall): Promise<void>;
  /** Takes an event as given; undefined on failure. */
  event(inputs?: Record<string, unknown>, options?: EventOptions): Promise<Stance | undefined>;
  /** Reads results with the security sense and raises the alert, but logs no event; undefined on failure. */
  scan(toolResults: unknown): Promise<Passage[] | undefined>;
  /** This, `verify` and `receipts` reject when they cannot answer. */
  status(): Promise<"active" | "paused" | "retired">;
  /** Replays the strand. A divergence is a verdict. */
  verify(options?: { head?: string }): Promise<Verdict>;
  receipts(): Promise<Receipts>;
  /** Waits for this host's calls and frees its memory in the process. Optional. */
  close(): Promise<void>;
}

/** The settings with which a stdio MCP client starts `rbforge mcp`. */
export function mcpServer(options?: ProcessOptions & { memory?: string | URL }): {
  command: string;
  args: string[];
  env: Record<string, string>;
};
