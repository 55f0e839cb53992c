// Which session a hook belongs to, and where its files go.

import { createHash } from "node:crypto";
import { lstatSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

import { StanceHost } from "../host/index.js";
import { reportOnce } from "../host/report.js";
import { Session } from "./session.js";

const MOST_OPEN = 500;
const LONGEST_NAME = 120;
const LONGEST_LABEL = 64;

// Kept outside `register`, which OpenClaw calls again when it reloads its plugins. Oldest first.
const open = new Map();

/** Undefined for a session that the plugin is not to watch. */
export function sessionFor(api, context) {
  const config = api.pluginConfig ?? {};
  if (config.sessions && !config.sessions.some((pattern) => matches(pattern, context.sessionKey ?? ""))) {
    return undefined;
  }
  const id = String(context.sessionId || context.sessionKey || "session");
  const key = JSON.stringify([context.agentId, id, config]);
  const session = open.get(key) ?? new Session(hostFor(api, context, id), config.footer);
  open.delete(key);
  open.set(key, session);
  if (open.size > MOST_OPEN) {
    // Its strand and its transcript bring it back.
    const [[oldestKey, oldest]] = open;
    open.delete(oldestKey);
    oldest.close();
  }
  return session;
}

function hostFor(api, context, id) {
  const { command, persona, seed, dir, project = ".", labels, timeoutMs } = api.pluginConfig ?? {};
  // Only the prompt hook is told the workspace.
  const workspace =
    context.workspaceDir ??
    api.runtime?.agent?.resolveAgentWorkspaceDir?.(api.config, context.agentId) ??
    ".";
  const path = (given) => resolve(workspace, given.replace(/^~(?=$|[\\/])/, homedir));
  const folder = path(dir ?? ".probbit");
  const stem = join(folder, fileName(id));
  const files = { strand: `${stem}.strand`, state: `${stem}.state.json` };
  // The user never named these, so a link in the workspace must not lead a write out of it.
  const link = [...(dir ? [] : [folder]), ...Object.values(files)].find(isLink);
  if (link) reportOnce(`${link} is a link, so this session has no strand; the setting dir can name a folder`);
  const known = {
    host: "OpenClaw",
    agent: context.agentId,
    lane: context.sessionKey,
    session: `#${id.slice(0, 8)}`,
  };
  const found = Object.entries(known).flatMap(([name, text]) => (text ? [[name, label(text)]] : []));
  return new StanceHost({
    command,
    seed,
    timeoutMs,
    persona: persona ? path(persona) : undefined,
    project: path(project),
    ...(!link && { ...files, clock: "saved", labels: { ...Object.fromEntries(found), ...labels } }),
  });
}

function isLink(path) {
  try {
    return lstatSync(path).isSymbolicLink();
  } catch {
    return false;
  }
}

function matches(pattern, key) {
  return pattern.endsWith("*") ? key.startsWith(pattern.slice(0, -1)) : key === pattern;
}

/** Two ids never share a file, even where they differ only in what a file name cannot hold. */
function fileName(id) {
  const name = id.replace(/[^a-z0-9_-]/gi, "_").slice(0, LONGEST_NAME);
  return name === id ? name : `${name}-${createHash("sha256").update(id).digest("hex").slice(0, 8)}`;
}

function label(text) {
  return [...text.replace(/[\p{Cc}\p{Cs}]/gu, "_")].slice(0, LONGEST_LABEL).join("");
}
