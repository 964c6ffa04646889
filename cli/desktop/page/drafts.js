// Drafts. The window has its own copy at once, and the desktop one that outlasts the window.

import { codeOf, post } from "./api.js";
import { newest } from "./dom.js";
import { recall, remember } from "./home.js";

/** The least time between two writes to the disk. */
const pace = 300;

/** @returns {Draft} */
export const blank = () => ({ text: "", blocks: [], sends: [], unsettled: false });

/** @param {Draft} draft */
const isBlank = ({ text, blocks }) => !text && !blocks.length;

/** What the desktop does not have yet. @type {Map<string, Draft>} */
const unsaved = new Map();

/** The draft as this window last changed it. @param {string} key @returns {Draft | undefined} */
export const ownDraft = (key) => unsaved.get(key) ?? recall(`draft ${key}`, undefined);

/** Drafts that must not be saved over, since the desktop's copy is still on its way. @type {Set<string>} */
const awaited = new Set();

/** Calls take with the desktop's copy, if it has one. @param {string} key @param {(kept: Draft) => void} take */
export function fetchDraft(key, take) {
  awaited.add(key);
  newest(async () => {
    const kept = await post("draft/kept", { key }).catch((error) => {
      if (codeOf(error) !== "disconnected") awaited.delete(key); // it will never come
      throw error;
    });
    awaited.delete(key);
    if (kept) take(kept);
    if (unsaved.has(key)) saveSoon(undefined);
  })(undefined);
}

/** @param {string} key @param {Draft} draft */
export function keepDraft(key, draft) {
  unsaved.set(key, draft);
  try {
    remember(`draft ${key}`, draft);
  } catch {
    sessionStorage.removeItem(`draft ${key}`); // too long for the browser; the desktop's copy serves
  }
  saveSoon(undefined);
}

/** @param {boolean} leaving the page is going away */
const save = (leaving) => Promise.all(Array.from(unsaved, async ([key, draft]) => {
  if (awaited.has(key)) return;
  await post("draft/keep", { key, draft: isBlank(draft) ? null : draft }, leaving);
  if (unsaved.get(key) !== draft) return;
  unsaved.delete(key);
  if (isBlank(draft)) sessionStorage.removeItem(`draft ${key}`);
}));

/** Waits until the desktop has every draft. Saves take turns, so that an older one cannot land last. */
export const saveDrafts = () => navigator.locks.request("drafts", () => save(false));

const saveSoon = newest(async () => {
  await saveDrafts();
  await new Promise((resolve) => setTimeout(resolve, pace));
});

addEventListener("pagehide", () => save(true).catch(() => {}));
