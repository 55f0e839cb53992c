import type { StanceHost } from "../host/index.js";

/** Fits `LanguageModelMiddleware` in `ai` 6 and 7, without importing either. */
export interface StanceMiddleware {
  readonly specificationVersion: "v3";
  transformParams<Params>(options: { params: Params }): Promise<Params>;
  wrapGenerate<Result>(options: { doGenerate: () => PromiseLike<Result>; params: unknown }): Promise<Result>;
  wrapStream<Result>(options: { doStream: () => PromiseLike<Result>; params: unknown }): Promise<Result>;
}

/** For `wrapLanguageModel`: takes an event before each model call and adds its block to the system prompt. */
export function stanceMiddleware(
  host: Pick<StanceHost, "turn">,
  options?: { footer?: boolean },
): StanceMiddleware;

/** The same tools, each of which asks the gate first. A denied call fails, and the model reads the reason. */
export function gateTools<Tools extends Record<string, object>>(
  host: Pick<StanceHost, "gate" | "report">,
  tools: Tools,
): Tools;
