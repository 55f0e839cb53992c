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

export function plainCall({ id, tool, arguments: given, result, failed, seconds }) {
  return { id, tool: String(tool), arguments: exact(given), result: exact(result), failed, seconds };
}

/** With its numbers and booleans where JSON can hold it, since a person reads this and may decide by it. */
function exact(value) {
  const [text, ...deeper] = plainResults([value]);
  if (deeper.length > 0) return [text, ...deeper];
  const isData = Array.isArray(value) || value?.constructor === Object;
  return (isData && attempt(() => JSON.parse(JSON.stringify(value)))) || text;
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
