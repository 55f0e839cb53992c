// Says what went wrong, once for each cause however many hosts and turns meet it.

const MOST_REMEMBERED = 1000;
const LONGEST = 600;
const said = new Set();

export function reportOnce(error) {
  const text = visible(String(error?.message ?? error).slice(0, LONGEST));
  // The same fault comes back with a new line number or process id.
  const cause = text.replace(/\b(line|process|pid|id)\W+\d+/g, "$1");
  if (said.has(cause)) return;
  if (said.size === MOST_REMEMBERED) said.clear();
  said.add(cause);
  console.error("rbforge: %s", text);
}

/** Messages can quote untrusted text, which must not steer the terminal. */
export function visible(text) {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (mark) => `\\u{${mark.codePointAt(0).toString(16)}}`);
}
