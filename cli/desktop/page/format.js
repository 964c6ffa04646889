// Numbers, times and names as people read them.

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {number} n */
export const amount = (n) => compact.format(n);

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} bytes */
export const size = (bytes) => (bytes < 1024 ? `${bytes} B` : bytes < 2 ** 20 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`);

/** @param {string} from @param {string} [to] now if absent */
export const duration = (from, to) => span(Math.max(0, (to ? Date.parse(to) : Date.now()) - Date.parse(from)), Boolean(to));

/** A length of time. @param {number} ms @param {boolean} exact false for one that is still growing */
export function span(ms, exact = true) {
  if (exact && ms < 10000) return ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`;
  const s = Math.floor(ms / 1000);
  if (s < 60) return `${s} s`;
  return s < 3600 ? `${Math.floor(s / 60)} min ${s % 60} s` : `${Math.floor(s / 3600)} h ${Math.floor(s / 60) % 60} min`;
}

/** @param {string | undefined} time */
export function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time ?? "")) / 60000);
  if (Number.isNaN(minutes)) return "";
  if (minutes < 60) return minutes < 1 ? "now" : `${minutes}m`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 1440)}d`;
}

/** @param {string} time */
export const clock = (time) => new Date(time).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 3, hourCycle: "h23" });

/** @param {string} time */
export const dayAndTime = (time) => new Date(time).toLocaleString([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });

/** @param {Usage} [used] */
export function usage(used = {}) {
  const tokens = (used.input || used.output) && `${amount(used.input ?? 0)} in, ${amount(used.output ?? 0)} out`;
  return dotted(tokens, used.cost && `$${used.cost.toFixed(used.cost < 0.1 ? 4 : 2)}`);
}

/** Joins the parts that there are. @param {...(string | 0 | false | undefined)} parts */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** @param {string} text */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} path */
export const baseName = (path) => path.split(/[\\/]/).findLast(Boolean) ?? path;

/** @param {string | undefined} engine */
export const isAgent = (engine) => Boolean(engine) && engine !== "builtin" && engine !== "shell";

/** @param {Options} [options] */
export const engineName = (options = {}) => (isAgent(options.engine) ? dotted(options.engine, options.model) : (options.model ?? ""));
