// How an MCP client starts `rbforge mcp`.

import { commandLine } from "./connection.js";
import { absolute } from "./stance-host.js";

// Clients give a server almost none of the environment. Without these it would open another state
// folder, and see neither the person's approvals nor the host's alerts.
const SETTINGS = /^(RBFORGE_|RBMEM_|PROBBIT_|XDG_STATE_HOME$)/;

export function mcpServer({ memory, command, env } = {}) {
  const [program, ...args] = commandLine(command);
  const inherited = Object.entries(process.env).filter(([name]) => SETTINGS.test(name));
  return {
    command: program,
    args: [...args, "mcp", ...(memory === undefined ? [] : ["--memory", absolute(memory)])],
    env: { ...Object.fromEntries(inherited), ...env },
  };
}
