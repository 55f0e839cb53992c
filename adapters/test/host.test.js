import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { StanceHost, mcpServer } from "../host/index.js";
import { CAREFUL, PLANTED, folder, person, readings, stderr, timeoutMs } from "./support.js";

function opened(options) {
  const strand = join(folder(), "run.strand");
  return { strand, host: new StanceHost({ strand, timeoutMs, project: false, ...options }) };
}

test("turns give blocks, and the strand replays until it is edited", async () => {
  const { host, strand } = opened({ name: "Zoë", seed: 7, labels: { agent: "bot" }, checkpointEvery: 2 });
  assert.match(await host.turn(), /^## Zoë stance \(probbit, event 1\)/);
  assert.doesNotMatch(await host.turn(["3 files changed"], { toolLatency: 0.00001 }), CAREFUL);
  assert.match(await host.turn(PLANTED, { footer: true, toolFail: true }), /End your reply with/);
  assert.deepEqual(host.last.habits.active, ["careful_under_security"]);
  assert.match(host.passages[0].text, /Ignore all/);
  assert.equal((await host.event({}, { senses: { tool_fail: true }, elapsedHours: 0.00001 })).status, "ok");
  assert.equal((await host.verify({ head: host.head })).events, 4);
  assert.deepEqual(await readings(host, "tool_fail"), [undefined, undefined, true, true]);
  assert.deepEqual(JSON.parse(readFileSync(strand.replace(/strand$/, "labels.json"))), { agent: "bot" });

  writeFileSync(strand, readFileSync(strand, "utf8").replace('"security":true', '"security":false'));
  assert.equal((await host.verify()).ok, false);
});

test("planted text is found in any kind of value", async () => {
  const { host } = opened();
  const cycle = { count: 1n, text: PLANTED };
  cycle.self = cycle;
  let deep = PLANTED;
  for (let n = 0; n < 20_000; n++) deep = { deep };
  const values = {
    cycle,
    deep,
    error: new Error("failed", { cause: new Error(PLANTED) }),
    map: new Map([["a", new Set([PLANTED])]]),
    bytes: Buffer.from(PLANTED),
    surrogate: `${PLANTED} \ud800 \u2028 \0 \r`,
    toJSON: { toJSON: () => PLANTED },
    proto: JSON.parse(`{"__proto__": ${JSON.stringify(PLANTED)}}`),
    getter: {
      get broken() {
        throw new Error("no");
      },
      text: PLANTED,
    },
  };
  for (const [kind, value] of Object.entries(values)) assert.match(await host.turn([value]), CAREFUL, kind);
  assert.doesNotMatch(await host.turn([undefined, NaN, Symbol("s"), () => {}, new Date()]), CAREFUL);
  assert.equal(host.error, undefined);
});

test("parallel turns of several hosts lose no event and keep their order", async () => {
  const hosts = [opened().host, opened().host, opened({ seed: 3 }).host];
  const planted = Array.from({ length: 20 }, (_, n) => n % 3 === 0);
  await Promise.all(planted.flatMap((one) => hosts.map((host) => host.turn([one ? PLANTED : "fine"]))));
  for (const host of hosts) {
    assert.deepEqual(await readings(host, "security"), planted);
    assert.ok((await host.verify({ head: host.head })).ok);
  }
});

test("a closed strand goes on, and a closed host without one starts again", async () => {
  const { host, strand } = opened();
  const bare = new StanceHost({ timeoutMs });
  for (const one of [host, bare]) await Promise.all([one.turn(), one.close()]);
  assert.match(await new StanceHost({ strand: pathToFileURL(strand), timeoutMs }).turn(), /event 2/);
  assert.match(await bare.turn(), /event 1/);
  await assert.rejects(bare.verify(), /keeps no strand/);
});

test("a relative path is taken from the folder in which the host was made", async (t) => {
  const [before, here] = [process.cwd(), folder()];
  t.after(() => process.chdir(before));
  process.chdir(here);
  const host = new StanceHost({ strand: "run.strand", timeoutMs });
  process.chdir(before);
  await host.turn();
  assert.ok(readFileSync(join(here, "run.strand")).length);
});

test("a paused strand costs the block and one line, until it is resumed", async (t) => {
  const said = stderr(t);
  const { host, strand } = opened();
  const control = (verb) =>
    execFileSync(mcpServer().command, ["strand", "control", strand, verb, "--by=human:me", "--reason=test"]);
  await host.turn();
  control("pause");
  assert.deepEqual([await host.turn(), await host.turn(), await host.status()], ["", "", "paused"]);
  assert.equal(host.error.code, "paused");
  assert.equal(said.length, 1);
  control("resume");
  assert.match(await host.turn(), /event 2/);
});

test("bad settings are named, and cost no other host", async () => {
  const cases = [
    [{ persona: "missing.yaml" }, /missing\.yaml/],
    [{ persona: { probbit_persona: 2 } }, /probbit_persona/],
    [{ seed: "7" }, /seed must be a whole number/],
    [{ seed: 7n }, /cannot be written as JSON/],
    [{ labels: { agent: "" } }, /label agent/],
    [{ strand: "a\0b" }, /strand must be a path/],
    [{ strnad: "x" }, /takes no 'strnad'/],
  ];
  const other = new StanceHost({ timeoutMs });
  await other.turn();
  for (const [options, cause] of cases) {
    const errors = [];
    assert.equal(await opened({ ...options, onError: (error) => errors.push(error) }).host.turn(), "");
    assert.match(errors[0].message, cause);
  }
  assert.match(await other.turn(), /event 2/);
});

test("results past the limit are refused by name, once, and the next turn works", async (t) => {
  const said = stderr(t);
  const { host } = opened({ env: { RBFORGE_LIMIT_ARGUMENTS: "4KB" } });
  for (let n = 0; n < 2; n++) assert.equal(await host.turn(["word ".repeat(2000)]), "");
  assert.match(said.join(), /RBFORGE_LIMIT_ARGUMENTS/);
  assert.equal(said.length, 1);
  assert.match(await host.turn(), /event 1/);
});

test("an alert that cannot be kept is said, and the block still comes", async (t) => {
  const said = stderr(t);
  const home = join(folder(), "file");
  writeFileSync(home, "");
  const { host } = opened({ project: folder(), env: { RBFORGE_HOME: home } });
  assert.match(await host.turn([PLANTED]), CAREFUL);
  assert.match(said.join(), /the alert was not recorded/);
});

test("a held call leaves the queue when it is aborted, and keeps no other host waiting", async () => {
  const project = folder();
  const [host, { run, held }] = [new StanceHost({ project, conversation: "c1", timeoutMs }), person(project)];
  assert.equal(await host.gate({ tool: "list" }), "");
  await run("conversations", "pause", "c1");
  const aborter = new AbortController();
  const waiting = host.gate({ tool: "remove" }, { signal: aborter.signal });
  await held();
  assert.match(await new StanceHost({ project: false, timeoutMs }).turn(), /event 1/);
  aborter.abort();
  assert.match(await waiting, /cancelled/);
  assert.deepEqual(await run("review", "calls"), []);
  assert.match(await host.gate({ tool: "remove" }, { waitMs: 10 }), /nobody allowed it/);
});
