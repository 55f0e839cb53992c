// Compiled, never run: the declarations must fit both majors of the SDK.

import * as ai6 from "ai-6";
import * as ai7 from "ai-7";
import { Experimental_StdioMCPTransport as Stdio6 } from "ai-mcp-6/mcp-stdio";
import { Experimental_StdioMCPTransport as Stdio7 } from "ai-mcp-7/mcp-stdio";
import { StanceHost, mcpServer } from "rbforge-adapters";
import { stanceMiddleware } from "rbforge-adapters/ai";
import plugin from "rbforge-adapters/openclaw";

const host = new StanceHost({ strand: "run.strand", project: false });
const block: string = await host.turn(["result"], { toolFail: true });
const six: ai6.LanguageModelMiddleware = stanceMiddleware(host);
const seven: ai7.LanguageModelMiddleware = stanceMiddleware(host, { footer: true });
new Stdio6(mcpServer());
new Stdio7(mcpServer({ memory: "memory.rbmem" }));
plugin.register({});
// @ts-expect-error
new StanceHost({ clock: "sundial" });
