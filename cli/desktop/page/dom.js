// Building elements. A string given to these functions is always text.

import { codeOf, reconnected } from "./api.js";

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string | Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} [props] a class, or attributes and on… listeners
 * @param {...Child} children
 */
export function h(tag, props = {}, ...children) {
  const el = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof props === "string" ? { class: props || undefined } : props)) {
    if (typeof value === "function") el.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) el.setAttribute(name, value === true ? "" : String(value));
  }
  fill(el, ...children);
  return el;
}

/**
 * Makes these the children of parent. Those already in order are not moved, so they keep focus and selection.
 * @param {Element} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  const nodes = children.flatMap((child) => (!child ? [] : typeof child === "string" ? new Text(child) : child));
  const wanted = new Set(nodes);
  for (const node of Array.from(parent.childNodes)) if (!wanted.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * A sentence from the host, with the command that it quotes in backticks set as code. With more than one pair of
 * backticks, some may belong to the command, so all are shown as they are. Characters that reorder text are replaced.
 * @param {string} text @param {boolean} [quotes] false for an external agent's words, whose backticks may all be a command's
 */
export function sentence(text, quotes = true) {
  const plain = text.replaceAll(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd");
  const [before, code, after, more] = plain.split("`");
  return !quotes || after === undefined || more !== undefined ? h("span", "", plain) : h("span", "sentence", before, h("code", "", code), after);
}

/** Keeps the elements of a list that is drawn again and again, for as long as what they show stays the same. */
export class Kept {
  /** @type {Map<string, HTMLElement>} */ #before = new Map();
  /** @type {Map<string, HTMLElement>} */ #now = new Map();

  /** Starts a drawing, and forgets what the last one did not use. */
  begin() {
    [this.#before, this.#now] = [this.#now, new Map()];
  }

  /** @param {unknown} shown @param {() => HTMLElement} build */
  get(shown, build) {
    const key = JSON.stringify(shown);
    const el = this.#before.get(key) ?? build();
    this.#now.set(key, el);
    return el;
  }
}

const icons = {
  plus: "M8 3v10M3 8h10",
  overview: "M2 2h5v5H2ZM9 2h5v5H9ZM2 9h5v5H2ZM9 9h5v5H9Z",
  search: "M7 12A5 5 0 1 0 7 2a5 5 0 0 0 0 10ZM11 11l3 3",
  compare: "M2 3h5v10H2ZM9 3h5v10H9Z",
  debug: "M2 8h4M10 8h4M8 10a2 2 0 1 0 0-4 2 2 0 0 0 0 4ZM2 5v6M14 5v6",
  menu: "M2 4h12M2 8h12M2 12h12",
  more: "M3 8h.5M7.75 8h.5M12.5 8h.5",
  close: "M4 4l8 8M12 4l-8 8",
  check: "M3 8.5l3.5 3.5L13 4.5",
  up: "M8 13V3M4 7l4-4 4 4",
  down: "M8 3v10M4 9l4 4 4-4",
  left: "M10 3L5 8l5 5",
  right: "M6 3l5 5-5 5",
  first: "M12 3L7 8l5 5M4 3v10",
  last: "M4 3l5 5-5 5M12 3v10",
  stop: "M4.5 4.5h7v7h-7Z",
  folder: "M2 4h4l1.5 2H14v7H2Z",
  branch: "M5 2v12M5 11c0-3 6-1 6-5M11 6a1.5 1.5 0 1 0 0-3 1.5 1.5 0 0 0 0 3Z",
  image: "M2 3h12v10H2ZM2 11l4-4 4 4 2-2 2 2M11 6h.01",
  copy: "M6 6h8v8H6ZM10 6V2H2v8h4",
  hide: "M2 8s2-4 6-4 6 4 6 4-2 4-6 4-6-4-6-4ZM3 13L13 3",
  read: "M4 2h5l3 3v9H4ZM6.5 8h3M6.5 11h3",
  edit: "M3 13l.5-3L11 2.5 13.5 5 6 12.5ZM9.5 4L12 6.5",
  delete: "M3 4h10M6 4V2h4v2M4.5 4l.5 10h6l.5-10",
  execute: "M3 4l4 4-4 4M9 12h4",
  think: "M6 14h4M6 11.5C6 9.5 4 9 4 6a4 4 0 0 1 8 0c0 3-2 3.5-2 5.5Z",
  fetch: "M8 14A6 6 0 1 0 8 2a6 6 0 0 0 0 12ZM2 8h12M8 2c-3 3-3 9 0 12 3-3 3-9 0-12Z",
  other: "M8 2l5 3v6l-5 3-5-3V5ZM8 8h.01",
  diff: "M8 2v7M4.5 5.5h7M4.5 13h7",
  warning: "M8 2l6.5 11.5h-13ZM8 6.5v3M8 11.5h.01",
  shield: "M8 2l5 2v4c0 3-2 5-5 6-3-1-5-3-5-6V4Z",
  history: "M8 14A6 6 0 1 0 8 2a6 6 0 0 0 0 12ZM8 5v3l2 2",
  refresh: "M13 8a5 5 0 1 1-1.5-3.5L13 6M13 2.5V6H9.5",
  bell: "M3 11.5c1-1 1-2 1-5a4 4 0 0 1 8 0c0 3 0 4 1 5ZM7 14h2",
  key: "M5 14a3 3 0 1 0 0-6 3 3 0 0 0 0 6ZM7.5 8.5L14 2M11.5 4.5l2 2",
  power: "M8 2v6M4.5 4a5.5 5.5 0 1 0 7 0",
};

/** @typedef {keyof typeof icons} Icon */

/** @param {string} name @returns {name is Icon} */
export const isIcon = (name) => Object.hasOwn(icons, name);

/** @param {Icon} name */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("icon");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", icons[name]);
  return svg;
}

/**
 * A button that ignores further presses until its action is over. If that fails, the page reports why.
 * @param {string} style @param {() => unknown} action @param {...Child} children
 */
export function button(style, action, ...children) {
  const el = h("button", { type: "button", class: style }, ...children);
  el.addEventListener("click", async () => {
    if (el.ariaBusy) return;
    el.ariaBusy = "true";
    await attempt(action);
    el.ariaBusy = null;
  });
  return el;
}

/** @param {Icon} name @param {string} label @param {() => unknown} action */
export function iconButton(name, label, action) {
  return Object.assign(button("square", action, icon(name)), { title: label, ariaLabel: label });
}

/** Runs an action and shows its failure. @param {() => unknown} action */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    toast(h("span", "bad", sentence(reason(error))));
  }
}

/** @param {unknown} error */
export const reason = (error) => (error instanceof Error ? error.message : String(error));

export const toasts = h("div", { class: "toasts", role: "status" });

/** @param {...Child} children */
export function toast(...children) {
  /** @type {HTMLElement} */
  const el = h("div", "toast", ...children, iconButton("close", "Dismiss", () => el.remove()));
  fill(toasts, ...Array.from(toasts.children).slice(-2), el);
  setTimeout(() => el.remove(), 10000);
}

/**
 * Returns a function that runs load, one call at a time. Of the calls that arrive meanwhile, only the newest is run.
 * A load that fails because the connection broke is run again, so it must be safe to repeat.
 * @template [T=void] @param {(value: T) => Promise<void>} load
 */
export function newest(load) {
  /** @type {T[]} */ let waiting = [];
  let busy = false;
  const run = (/** @type {T} */ value) => load(value).catch(async (error) => {
    if (codeOf(error) !== "disconnected") throw error;
    await reconnected();
    if (!waiting.length) waiting = [value];
  });
  return (/** @type {T} */ value) => {
    waiting = [value];
    if (busy) return;
    busy = true;
    void (async () => {
      while (waiting.length) await attempt(() => run(/** @type {T} */ (waiting.pop())));
      busy = false;
    })();
  };
}
