// Tool results as JSON that keeps all their text. JSON.stringify throws on cycles and BigInts, and
// empties errors, maps and sets; a result that cannot be sent would escape the security sense.

// Well inside the nesting limit. Deeper parts follow as results of their own.
const DEEPEST = 32;

export function plainResults(results) {
  const queue = listed(results);
  const seen = new Set();

  function plain(value, depth) {
    if (typeof value === "string") return value;
    if (typeof value === "function" || value === undefined || value === null) return null;
    if (typeof value !== "object") return String(value);
    if (seen.has(value)) return null;
    if (depth === DEEPEST) {
      queue.push(value);
      return null;
    }
    seen.add(value);
    return attempt(() => contents(value, (part) => plain(part, depth + 1)));
  }

  const sent = [];
  for (const result of queue) sent.push(plain(result, 0));
  return sent;
}

function listed(results) {
  if (results === undefined || results === null) return [];
  return Array.isArray(results) ? [...results] : [results];
}

function contents(value, plain) {
  if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) return new TextDecoder().decode(value);
  if (Array.isArray(value) || value instanceof Set || value instanceof Map) {
    return Array.from(value, (part) => plain(part));
  }
  if (value instanceof String) return String(value);
  const isError = value instanceof Error;
  if (!isError && typeof value.toJSON === "function") {
    const json = attempt(() => value.toJSON());
    if (json !== null && json !== value) return plain(json);
  }
  const keys = Object.keys(value);
  if (isError) keys.unshift(...["message", "cause", "errors"].filter((key) => key in value));
  return Object.fromEntries(keys.map((key) => [key, plain(attempt(() => value[key]))]));
}

/** A getter may throw; the rest of the result is still read. */
function attempt(read) {
  try {
    return read();
  } catch {
    return null;
  }
}
