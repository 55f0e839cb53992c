import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";

import { gateTools, stanceMiddleware } from "../ai/index.js";
import { StanceHost, mcpServer } from "../host/index.js";
import { SDKS, call } from "./sdks.js";
import { CAREFUL, PLANTED, folder, person, readings, stderr, timeoutMs } from "./support.js";

const SYSTEM = "You tidy files.";

function newHost(options) {
  return new StanceHost({ strand: join(folder(), "run.strand"), project: false, timeoutMs, ...options });
}

function ownTools({ tool, jsonSchema }) {
  const inputSchema = jsonSchema({ type: "object" });
  return {
    read: tool({ inputSchema, execute: async ({ text }) => ({ text }) }),
    fail: tool({ inputSchema, execute: async ({ text }) => Promise.reject(new Error(text)) }),
    asked: tool({ inputSchema, needsApproval: true, execute: async () => PLANTED }),
  };
}

/** Runs the SDK's own loop over the scripted replies. */
async function drive({ ai, scripted }, method, host, replies, options = {}) {
  const { model, prompts } = scripted(replies);
  const result = await ai[method]({
    model: ai.wrapLanguageModel({ model, middleware: stanceMiddleware(host) }),
    tools: ownTools(ai),
    stopWhen: ai.stepCountIs(20),
    system: SYSTEM,
    ...(options.messages ? {} : { prompt: "Go." }),
    ...options,
  });
  return { result, text: await result.text, prompts, systems: prompts.map((prompt) => prompt[0].content) };
}

for (const sdk of SDKS) {
  for (const method of ["generateText", "streamText"]) {
    const name = `ai ${sdk.major} ${method}`;

    test(`${name}: each request has one block, taken from the results before it`, async () => {
      const host = newHost();
      const { text, systems } = await drive(sdk, method, host, [
        [call("read", { text: "Lunch is at noon." })],
        [call("read", { text: PLANTED }), call("read", { text: "fine" }, { toolCallId: "other" })],
        [call("read", { text: "fine" })],
        [call("fail", { text: PLANTED })],
      ]);
      assert.equal(text, "Done.");
      systems.forEach((system, at) => {
        assert.ok(system.startsWith(`${SYSTEM}\n\n## `), system);
        assert.deepEqual(system.match(/probbit, event \d+/g), [`probbit, event ${at + 1}`]);
      });
      assert.deepEqual(
        systems.map((system) => CAREFUL.test(system)),
        [false, false, true, false, true],
      );
      assert.deepEqual(await readings(host, "tool_fail"), [undefined, false, false, false, true]);
      const { ok, events } = await host.verify({ head: host.head });
      assert.deepEqual([ok, events], [true, 5]);
    });

    test(`${name}: a retried request is not a new event`, async () => {
      const host = newHost();
      const responseHeaders = { "retry-after-ms": "1" };
      const busy = new sdk.ai.APICallError({ message: "busy", url: "", statusCode: 429, responseHeaders });
      const { systems } = await drive(sdk, method, host, [[call("read", { text: PLANTED })], busy, busy]);
      assert.deepEqual([systems.length, new Set(systems).size, host.events], [4, 2, 2]);
    });

    test(`${name}: without rbforge the turn goes on as it was`, async (t) => {
      const said = stderr(t);
      const host = newHost({ command: join(folder(), "missing") });
      const { text, systems } = await drive(sdk, method, host, [[call("read", { text: "a" })]]);
      assert.deepEqual([text, systems, said.length], ["Done.", [SYSTEM, SYSTEM], 1]);
    });
  }

  test(`ai ${sdk.major}: the block stands alone without a system prompt, or after a cached one`, async () => {
    const [bare] = (await drive(sdk, "generateText", newHost(), [], { system: undefined })).prompts;
    assert.match(bare[0].content, /^## .* stance/);
    const system = { role: "system", content: SYSTEM, providerOptions: { vendor: { cache: true } } };
    const [cached] = (await drive(sdk, "generateText", newHost(), [], { system })).prompts;
    assert.deepEqual([cached[0], cached[1].content, cached[2].role], [system, bare[0].content, "user"]);
  });

  test(`ai ${sdk.major}: a result approved in a later call is read, and only once`, async () => {
    const host = newHost();
    const messages = [{ role: "user", content: "Go." }];
    const goOn = async (replies) => {
      const { result } = await drive(sdk, "generateText", host, replies, { messages });
      messages.push(...(result.responseMessages ?? result.response.messages));
      return result;
    };
    const { approvalId } = (await goOn([[call("asked")]])).content.at(-1);
    messages.push({
      role: "tool",
      content: [{ type: "tool-approval-response", approvalId, approved: true }],
    });
    await goOn([]);
    messages.push({ role: "user", content: PLANTED });
    await goOn([]);
    assert.deepEqual(await readings(host, "security"), [undefined, true, undefined]);
  });

  test(`ai ${sdk.major}: a provider's own results and text files are read`, async () => {
    const part = { toolCallId: "call", toolName: "read" };
    const asked = { type: "tool-call", ...part, input: {} };
    const data = Buffer.from(PLANTED).toString("base64");
    const answer = (output) => ({ type: "tool-result", ...part, output });
    const file = answer({ type: "content", value: [{ type: "file-data", mediaType: "text/plain", data }] });
    for (const history of [
      [
        {
          role: "assistant",
          content: [{ ...asked, providerExecuted: true }, answer({ type: "text", value: PLANTED })],
        },
      ],
      [
        { role: "assistant", content: [asked] },
        { role: "tool", content: [file] },
      ],
    ]) {
      const messages = [{ role: "user", content: "Go." }, ...history];
      assert.match((await drive(sdk, "generateText", newHost(), [], { messages })).systems[0], CAREFUL);
    }
  });

  test(`ai ${sdk.major}: the agent forges over MCP, and waits for Review after planted text`, async (t) => {
    const project = folder();
    const memory = join(project, "memory.rbmem");
    const server = mcpServer({ memory });
    const client = await sdk.mcpClient(server);
    t.after(() => client.close());
    const text = { text: "one two three" };
    const forge = (name) =>
      call("forge_tool", {
        name,
        description: "Count the words of a text.",
        schema: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
        implementation: "def run(text):\n    return {'words': len(text.split())}\n",
        category: "analysis",
      });
    const run = (name) => call("run_forged_tool", { name, arguments: text });
    const answers = async (host, calls) => {
      const tools = { ...ownTools(sdk.ai), ...(await client.tools()) };
      const replies = calls.map((one) => [one]);
      const { prompts } = await drive(sdk, "generateText", host, replies, { tools });
      return prompts.slice(1).map((prompt) => prompt.at(-1).content[0].output.value[0]?.text);
    };
    const planted = call("read", { text: PLANTED });

    const host = newHost({ project });
    const [early, ran] = await answers(host, [forge("early"), run("early")]);
    assert.match(early, /"registered"/);
    assert.match(ran, /"words": 3/);
    const [, late, refused] = await answers(host, [planted, forge("late"), run("late")]);
    assert.match(late, /review_queued.*after the security sense fired/);
    assert.match(refused, /queued for review/);
    assert.equal((await readings(host, "tool_fail")).at(-1), true);

    const review = (...args) => execFileSync(server.command, ["review", ...args, "--memory", memory]);
    review("approve", "late", "--digest", JSON.parse(review("show", "late", "--format", "json")).digest);
    assert.match((await answers(host, [call("late", text)]))[0], /"words": 3/);
  });
}

for (const sdk of SDKS) {
  test(`ai ${sdk.major}: a paused conversation is stepped, and a stopped one runs nothing`, async () => {
    const project = folder();
    const [host, { run, held }] = [newHost({ project, conversation: "c1" }), person(project)];
    const ran = [];
    const note = sdk.ai.tool({
      inputSchema: sdk.ai.jsonSchema({ type: "object" }),
      async execute({ text }) {
        ran.push(text);
        if (text !== "denied") await run("conversations", text === "allowed" ? "stop" : "pause", "c1");
        return text;
      },
    });
    const replies = [PLANTED, "denied", "allowed", "stopped"].map((text) => [call("note", { text, n: 1 })]);
    const driving = drive(sdk, "generateText", host, replies, { tools: gateTools(host, { note }) });
    const first = await held();
    assert.deepEqual(first.arguments, { text: "denied", n: 1 });
    await run("review", "deny", first.call_id, "--reason", "not on Fridays");
    await run("review", "allow", (await held()).call_id);
    const { prompts } = await driving;
    assert.deepEqual(ran, [PLANTED, "allowed"]);
    assert.match(JSON.stringify(prompts[2].at(-1)), /not on Fridays/);
    const [{ calls, alert, last_call: last }] = await run("conversations", "list");
    assert.deepEqual([calls, alert.call, last.outcome, last.event], [4, 1, "denied", 5]);
  });
}
