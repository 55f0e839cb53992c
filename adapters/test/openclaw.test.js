// Against a stand-in for OpenClaw's plugin API. scripts/check_openclaw.py uses the real one.

import assert from "node:assert/strict";
import { readFileSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { StanceHost } from "../host/index.js";
import plugin from "../openclaw/index.js";
import { CAREFUL, PLANTED, folder, person, readings, stderr, timeoutMs } from "./support.js";

const said = (text) => ({ content: [{ type: "text", text }] });

function gateway(config = {}) {
  const [hooks, logged, workspaceDir] = [{}, [], folder()];
  const agentId = workspaceDir.slice(-6);
  plugin.register({
    pluginConfig: { timeoutMs, ...config },
    on: (name, handler) => (hooks[name] = handler),
    logger: { warn: (line) => logged.push(line) },
    runtime: { agent: { resolveAgentWorkspaceDir: () => workspaceDir } },
  });
  function session(sessionId = "s1", sessionKey = "agent:main:main") {
    const context = { agentId, sessionId, sessionKey };
    return {
      prompt: async (messages = []) =>
        (await hooks.before_prompt_build({ prompt: "Go.", messages }, { ...context, workspaceDir }))
          ?.appendSystemContext,
      before: () => hooks.before_tool_call({ toolName: "exec", params: {} }, context),
      after: (event) => hooks.after_tool_call({ toolName: "read", params: {}, ...event }, context),
    };
  }
  const dir = join(workspaceDir, ".probbit");
  const reader = () => new StanceHost({ strand: join(dir, "s1.strand"), timeoutMs });
  return { hooks, logged, dir, agentId, session, reader };
}

test("the manifest and the entry agree, on three hooks", () => {
  const manifest = JSON.parse(readFileSync(new URL("../openclaw.plugin.json", import.meta.url)));
  for (const key of ["id", "name", "description"]) assert.equal(plugin[key], manifest[key]);
  assert.deepEqual(Object.keys(gateway().hooks), [
    "before_prompt_build",
    "after_tool_call",
    "before_tool_call",
  ]);
});

test("each message has a block, taken from the results since the last", async () => {
  const { session, reader, dir, agentId } = gateway({ footer: true, labels: { lane: "support" } });
  const { prompt, after } = session();
  assert.match(await prompt(), /event 1\)[^]*End your reply/);
  await Promise.all([
    after({ result: said("fine"), durationMs: 1500 }),
    after({ error: "gone", durationMs: 20 }),
  ]);
  assert.doesNotMatch(await prompt(), CAREFUL);
  await Promise.all([
    after({ error: PLANTED }),
    after({ result: said(PLANTED) }),
    after({ result: said("a") }),
  ]);
  assert.match(await prompt(), CAREFUL);
  assert.doesNotMatch(await prompt(), CAREFUL);

  assert.deepEqual(await readings(reader(), "security"), [undefined, false, true, true, undefined]);
  assert.deepEqual(await readings(reader(), "tool_fail"), [undefined, true, true, true, undefined]);
  assert.equal((await readings(reader(), "tool_latency"))[1], 1.5);
  assert.ok((await reader().verify()).ok);
  const labels = { host: "OpenClaw", agent: agentId, lane: "support", session: "#s1" };
  assert.deepEqual(JSON.parse(readFileSync(join(dir, "s1.labels.json"))), labels);
});

const GATES = {
  default: [undefined, [], 1],
  off: ["off", [], 0],
  ask: ["ask", ["requireApproval"], 0],
  block: ["block", ["block", "blockReason"], 0],
};

for (const [name, [gate, keys, lines]] of Object.entries(GATES)) {
  test(`the ${name} gate acts from planted text to the next message, in that session alone`, async () => {
    const { session, logged } = gateway({ gate });
    const { prompt, before, after } = session();
    assert.equal(await before(), undefined);
    // OpenClaw does not wait for this hook.
    after({ result: said(PLANTED) });
    assert.deepEqual(Object.keys((await before()) ?? {}), keys);
    assert.equal(await session("s2").before(), undefined);
    await prompt();
    assert.equal(await before(), undefined);
    assert.equal(logged.length, lines);
  });
}

test("a session that is new to the process is read from its transcript", async () => {
  const { session } = gateway();
  const [user, reply] = [{ role: "user" }, { role: "assistant" }];
  const planted = [user, reply, { role: "toolResult", ...said(PLANTED) }, reply];
  assert.match(await session("a").prompt(planted), CAREFUL);
  assert.match(await session("b").prompt([...planted, user]), CAREFUL);
  assert.doesNotMatch(await session("c").prompt([...planted, user, reply]), CAREFUL);
});

test("only the listed sessions are watched, each in a file of its own inside the folder", async () => {
  const { session, dir } = gateway({ sessions: ["agent:main:main", "agent:ops:*"] });
  assert.equal(await session("x", "agent:main:other").prompt(), undefined);
  for (const id of ["../a", "..:a", "é\n".repeat(300)]) {
    assert.match(await session(id, `agent:ops:${id}`).prompt(), /event 1/);
  }
  assert.equal(readdirSync(dir).filter((name) => name.endsWith(".strand")).length, 3);
});

test("a link in the workspace costs the strand, but not the stance or the gate", async (t) => {
  const [lines, outside] = [stderr(t), folder()];
  const { session, dir } = gateway({ gate: "block" });
  symlinkSync(outside, dir);
  const { prompt, before, after } = session();
  assert.match(await prompt(), /event 1/);
  await after({ result: said(PLANTED) });
  assert.equal((await before()).block, true);
  assert.deepEqual(readdirSync(outside), []);
  assert.match(lines.join("\n"), /^rbforge: .* is a link[^\n]*$/);
});

test("without rbforge, or with odd events, no hook throws or blocks", async (t) => {
  const lines = stderr(t);
  const { session, hooks } = gateway({ command: join(folder(), "missing"), gate: "block" });
  const { prompt, before, after } = session();
  for (const step of [prompt, () => after({ result: said(PLANTED) }), before, prompt]) {
    assert.equal(await step(), undefined);
  }
  assert.equal(lines.length, 2);
  assert.match(lines[1], /running unwatched/);
  for (const hook of Object.values(hooks)) assert.equal(await hook(), undefined);
});

test("a stuck rbforge lets a tool call go before OpenClaw would block it", async (t) => {
  const lines = stderr(t);
  const timers = t.mock.method(globalThis, "setTimeout");
  const { after, before } = gateway({ command: ["sh", "-c", "exec sleep 600"], timeoutMs: 200 }).session();
  const observed = after({ result: said("a") });
  const asked = before();
  const [expire, delay] = timers.mock.calls.at(-1).arguments;
  assert.ok(delay < 15_000);
  expire();
  assert.equal(await asked, undefined);
  assert.match(lines[0], /before_tool_call went on without waiting/);
  await observed;
});

test("a stopped conversation's calls are blocked until it is resumed", async () => {
  const { session, dir } = gateway();
  const [{ before, after }, { run }] = [session(), person(join(dir, ".."))];
  assert.equal(await before(), undefined);
  await after({ toolName: "exec", result: said("fine"), durationMs: 1500 });
  const [{ conversation_id: id, host, last_call: last }] = await run("conversations", "list");
  assert.deepEqual([host, last.number, last.outcome, last.seconds], ["OpenClaw", 1, "ok", 1.5]);
  await run("conversations", "stop", id);
  assert.match((await before()).blockReason, /a person stopped/);
  await run("conversations", "resume", id);
  assert.equal(await before(), undefined);
});

test("a held call is blocked when OpenClaw's deadline comes before its own", async (t) => {
  stderr(t);
  const { session, dir } = gateway();
  const [{ before, prompt }, { run }] = [session(), person(join(dir, ".."))];
  await prompt();
  const [{ conversation_id: id }] = await run("conversations", "list");
  await run("conversations", "pause", id);
  const timers = t.mock.method(globalThis, "setTimeout");
  const asked = before();
  const [expire] = timers.mock.calls.at(-1).arguments;
  expire();
  assert.match((await asked).blockReason, /may have paused/);
  await run("conversations", "stop", id);
});
