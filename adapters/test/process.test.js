import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as pause } from "node:timers/promises";

import { StanceHost, mcpServer } from "../host/index.js";
import { folder, stderr, timeoutMs } from "./support.js";

const shell = (script) => ["sh", "-c", script, "sh"];

/** The real program behind a wrapper that notes the id of each process. */
function noted() {
  const file = join(folder(), "pids");
  return {
    file,
    command: shell(`echo $$ >> '${file}'; exec '${mcpServer().command}' "$@"`),
    pids: () => readFileSync(file, "utf8").trim().split("\n").map(Number),
  };
}

function running(pid) {
  try {
    process.kill(pid, 0);
    // An orphan stays a zombie where nothing reaps it.
    return !existsSync("/proc/self") || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

async function gone(pid) {
  for (const deadline = Date.now() + 60_000; running(pid); await pause(20)) {
    assert.ok(Date.now() < deadline, "the process is still running");
  }
}

const BROKEN = {
  "is missing": [join(folder(), "rbforge"), /cannot start .*ENOENT.*RBFORGE_BIN/],
  "is a folder": [folder(), /cannot start .*EACCES/],
  "has no name": ["", /cannot start/],
  "dies at once": [shell("printf 'No module \\033[2J' >&2; exit 3"), /status 3: No module \\u\{1b\}/],
  "dies in mid-reply": [shell(`read _; printf '{"protocol": 1'; kill -9 $$`), /SIGKILL/],
  "prints text": [shell("read _; echo hello; read _"), /protocol 1: "hello/],
  "speaks a later protocol": [
    shell(`read _; echo '{"protocol":2,"id":1,"result":{}}'; read _`),
    /protocol 1/,
  ],
  "answers another request": [
    shell(`read _; echo '{"protocol":1,"id":9,"result":{}}'; read _`),
    /protocol 1/,
  ],
  "leaves out the block": [
    shell(`n=0; while read _; do n=$((n+1)); echo '{"protocol":1,"id":'$n',"result":{}}'; done`),
    /has no block/,
  ],
};

for (const [fault, [command, cause]] of Object.entries(BROKEN)) {
  test(`a program that ${fault} costs the block and one line`, async (t) => {
    const said = stderr(t);
    const [first, second] = [0, 1].map(() => new StanceHost({ command, timeoutMs }));
    assert.deepEqual(await Promise.all([first.turn(), first.turn(["a"]), second.turn()]), ["", "", ""]);
    assert.equal(said.length, 1, said.join("\n"));
    assert.match(said[0], cause);
  });
}

test("a program that never answers is waited for once", async (t) => {
  const said = stderr(t);
  const command = shell("exec sleep 600");
  assert.equal(await new StanceHost({ command, timeoutMs: 50 }).turn(), "");
  assert.equal(await new StanceHost({ command, timeoutMs: 3_600_000 }).turn(), "");
  assert.deepEqual(said, ["rbforge: sh did not answer in time"]);
});

test("an error handler that throws does not reach the turn", async (t) => {
  const said = stderr(t);
  const host = new StanceHost({ command: join(folder(), "none"), onError: () => assert.fail() });
  assert.equal(await host.turn(), "");
  assert.equal(said.length, 1);
});

test("hosts share one process, which is replaced when it is killed or stuck", async (t) => {
  const said = stderr(t);
  const { command, pids } = noted();
  const strand = join(folder(), "run.strand");
  const host = new StanceHost({ command, strand, timeoutMs });
  await Promise.all([host.turn(), new StanceHost({ command, timeoutMs }).turn()]);
  assert.equal(pids().length, 1);

  process.kill(pids()[0], "SIGKILL");
  await Promise.all([host.turn(), host.turn(), host.turn()]);
  assert.deepEqual([host.events, said], [4, []]);

  process.kill(pids()[1], "SIGSTOP");
  const hasty = new StanceHost({ command, timeoutMs: 50 });
  const [lost, next] = await Promise.all([hasty.turn(), host.turn()]);
  assert.deepEqual([lost, hasty.error.code], ["", "timeout"]);
  assert.match(next, /event 5/);
  await gone(pids()[1]);
  assert.ok((await host.verify({ head: host.head })).ok);
});

const ENDINGS = {
  "runs out of work": ["", 0],
  "exits while the process is stuck": [`process.kill(pid(), "SIGSTOP"); host.turn(); process.exit(0);`, 0],
  "is killed": [`process.kill(process.pid, "SIGKILL");`, null],
};

for (const [ending, [code, status]] of Object.entries(ENDINGS)) {
  test(`when Node ${ending}, both end`, async () => {
    const { command, file, pids } = noted();
    const script = `
      import { readFileSync } from "node:fs";
      import { StanceHost } from ${JSON.stringify(new URL("../host/index.js", import.meta.url))};
      const host = new StanceHost(${JSON.stringify({ command, timeoutMs })});
      const pid = () => Number(readFileSync(${JSON.stringify(file)}, "utf8"));
      if (!(await host.turn())) process.exit(9);
      ${code}`;
    const node = spawn(process.execPath, ["--input-type=module", "-e", script], { timeout: 100_000 });
    const [exitCode, signal] = await once(node, "exit");
    assert.deepEqual([exitCode, signal], [status, status === null ? "SIGKILL" : null]);
    await gone(pids()[0]);
  });
}

test("calls run with a warning if rbforge never started, and are denied if it is lost later", async (t) => {
  const said = stderr(t);
  const missing = new StanceHost({ project: folder(), command: join(folder(), "rbforge") });
  assert.equal(await missing.gate({ tool: "list" }), "");
  assert.match(said[0], /running unwatched.*cannot start/);

  const file = join(folder(), "pid");
  const command = shell(`test -e '${file}' && exit 3; echo $$ > '${file}'; exec rbforge "$@"`);
  const host = new StanceHost({ project: folder(), command, timeoutMs });
  assert.equal(await host.gate({ tool: "list" }), "");
  process.kill(Number(readFileSync(file, "utf8")), "SIGKILL");
  assert.match(await host.gate({ tool: "remove" }), /may have paused.*status 3/);
});
