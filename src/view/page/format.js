// Numbers, times and colours, as the page shows them.

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {number} value */
export const number = (value) => value.toLocaleString("en");

/** @param {number} value */
export const short = (value) => compact.format(value);

/**
 * @param {number} value
 * @param {string} noun
 */
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} microseconds */
export function duration(microseconds) {
  if (microseconds > 0 && microseconds < 999500) return `${Number((microseconds / 1e3).toPrecision(3))}ms`;
  const tenths = Math.round(microseconds / 1e5);
  /** @type {[number, string][]} */
  const parts = [
    [Math.floor(tenths / 864000), "d"],
    [Math.floor(tenths / 36000) % 24, "h"],
    [Math.floor(tenths / 600) % 60, "m"],
    [(tenths % 600) / 10, "s"],
  ];
  return parts.flatMap(([amount, unit]) => (amount ? [amount + unit] : [])).join("") || "0s";
}

/**
 * @param {string} text
 * @param {number} length
 */
export function clip(text, length) {
  const characters = [...text];
  return characters.length > length ? `${characters.slice(0, Math.max(0, length - 1)).join("")}…` : text;
}

/**
 * An agent's kind, and its key or number.
 * @param {string} name
 * @returns {[string, string]}
 */
export function splitName(name) {
  const end = name.search(/[(#]|$/);
  return [name.slice(0, end), name.slice(end)];
}

/**
 * The golden angle keeps the hues of any number of kinds apart.
 * @param {number} kind
 */
export const colour = (kind) => `oklch(0.64 0.14 ${(268 + kind * 137.508) % 360})`;

/**
 * The class that colours a performative.
 * @param {string} performative
 */
export function mood(performative) {
  if (/^(failure|refuse|reject|not.understood|cancel)/.test(performative)) return "no";
  if (/^(accept|agree|confirm)/.test(performative)) return "yes";
  return /^(request|query|cfp|subscribe|propose)/.test(performative) ? "ask" : "tell";
}
