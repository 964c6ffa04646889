// Drafts. The desktop stores them. A window writes only what a person changed in it, and never over another window's changes.

import { codeOf, Feed, newReceipt, post, sleep } from "./api.js";
import { newest } from "./dom.js";
import { home, onDrafts, recall, remember } from "./home.js";
import { rescue } from "./rescue.js";

/** The least time between two writes to the disk, and between two tries while the desktop is away. */
const [pace, retryPace] = [300, 1000];

/** How many bytes of drafts a closing page can send. Browsers allow 64 KiB for the whole request. */
const partingLimit = 60000;

/** @returns {Draft} */
export const blank = () => ({ text: "", blocks: [], sends: [], unsettled: false });

/** @param {Writing} writing */
export const isEmpty = ({ text, blocks }) => !text && !blocks.length;

/** What the text box holds. While an earlier message is on its way, that is the next one. @param {Draft} draft @returns {Writing} */
export const inBox = (draft) => draft.next ?? (draft.unsettled ? { text: "", blocks: [] } : draft);

/** The draft of one task, or of one view that starts tasks. It fires "change". */
export class DraftStore extends EventTarget {
  /** @type {Map<string, DraftStore>} */ static #all = new Map();

  draft = blank();
  /** This window is finding out what became of the last attempt to send. */ delivering = false;
  /** The draft has been fetched again since this window first showed it. */ followed = false;
  /** @type {desktop.DraftVersion} */ #base = { writer: "", count: 0 };
  /** @type {desktop.DraftVersion} */ #version = { writer: newReceipt(), count: 0 };
  /** The versions that the desktop may hold: the base, and each one that this window has sent since. @type {Draft[]} */ #known = [];
  #unsaved = false;
  #stale = true;
  #viewers = 0;
  #address;
  #name;

  /** @param {{key: string, account: string}} address @param {string} name */
  constructor(address, name) {
    super();
    this.#address = address;
    this.#name = name;
    const beforeReload = recall(name, /** @type {[Draft, desktop.DraftVersion, desktop.DraftVersion] | null} */ (null));
    if (!beforeReload) return;
    [this.draft, this.#base, this.#version] = beforeReload;
    this.#unsaved = true;
  }

  /** @param {string} key */
  static of(key) {
    const name = `draft ${home.account} ${key}`;
    const store = DraftStore.#all.get(name) ?? new DraftStore({ key, account: home.account }, name);
    DraftStore.#all.set(name, store);
    return store;
  }

  /** Calls listener after each change, whichever window made it. @param {() => void} listener @param {AbortSignal} signal */
  watch(listener, signal) {
    this.addEventListener("change", listener, { signal });
    this.#viewers++;
    signal.addEventListener("abort", () => this.#viewers--);
    syncSoon();
  }

  /** @param {Draft} draft */
  set(draft) {
    this.draft = draft;
    this.#unsaved = true;
    this.#version = { ...this.#version, count: this.#version.count + 1 };
    try {
      remember(this.#name, [draft, this.#base, this.#version]);
    } catch {
      sessionStorage.removeItem(this.#name); // too long for the browser; the desktop's copy serves
    }
    this.dispatchEvent(new Event("change"));
    syncSoon();
  }

  /** Changes what the text box holds. @param {Partial<Writing>} change */
  write(change) {
    const { draft } = this;
    const { text, blocks } = { ...inBox(draft), ...change };
    this.set(draft.next || draft.unsettled ? { ...draft, next: { text, blocks } } : { ...draft, text, blocks });
  }

  /** Waits until the desktop has every draft. Only one round runs at a time, so replies are handled in order. */
  static sync() {
    return navigator.locks.request("drafts", () => Promise.all(Array.from(DraftStore.#all.values(), (store) => store.#sync())));
  }

  async #sync() {
    while (this.#unsaved && (await this.#save()) === "merged");
    if (this.#stale && this.#viewers > 0 && !this.#unsaved && !Feed.isCut()) await this.#fetch();
  }

  async #fetch() {
    this.#stale = false;
    const { stored } = await post("draft/kept", this.#address).catch((error) => {
      this.#stale = codeOf(error) === "disconnected";
      throw error;
    });
    if (this.#unsaved) return; // saving it finds the stored one, and merges the two
    this.followed = this.#known.length > 0;
    this.draft = stored ?? blank();
    this.#rebase(this.draft);
    this.dispatchEvent(new Event("change"));
  }

  async #save() {
    const { draft } = this;
    const request = this.#request();
    if (this.#known.at(-1) !== draft) this.#known.push(draft);
    const { stored } = await (Feed.isCut() ? rescue(request) : post("draft/keep", request));
    if (stored) {
      const both = merge(inBox(stored), inBox(this.draft), this.#known);
      this.#rebase(stored);
      this.write(both);
      return "merged";
    }
    this.#rebase({ ...draft, version: request.version });
    this.#unsaved = this.draft !== draft;
    if (!this.#unsaved) sessionStorage.removeItem(this.#name);
    return "saved";
  }

  /** @param {Draft} stored */
  #rebase(stored) {
    this.#base = stored.version ?? { writer: "", count: 0 };
    this.#known = [stored];
  }

  #request() {
    const { draft } = this;
    return { ...this.#address, base: this.#base, version: this.#version, draft: isEmpty(draft) && !draft.next ? null : draft };
  }

  /** The request of a closing window. It leaves out the ends of the text that the desktop is sure to have. */
  #partingRequest() {
    const request = this.#request();
    if (!request.draft || !this.#known.length || bytes(JSON.stringify(request)) < partingLimit) return request;
    const { text } = request.draft;
    const [start, end] = sameEnds(text, this.#known.map((known) => known.text));
    const draft = { ...request.draft, text: text.slice(start, text.length - end) };
    return { ...request, draft, same_start: bytes(text.slice(0, start)), same_end: bytes(text.slice(text.length - end)) };
  }

  static {
    const unsaved = () => Array.from(DraftStore.#all.values()).filter((store) => store.#unsaved);
    const refresh = () => {
      for (const store of DraftStore.#all.values()) store.#stale = true;
      syncSoon();
    };
    onDrafts(refresh);
    addEventListener("focus", refresh); // another desktop's window may have written
    addEventListener("pagehide", () => {
      for (const store of Feed.isCut() ? [] : unsaved()) post("draft/keep", store.#partingRequest(), true).catch(() => {});
    });
    addEventListener("beforeunload", (event) => {
      const size = bytes(unsaved().map((store) => JSON.stringify(store.#partingRequest())).join(""));
      if (size > (Feed.isCut() ? 0 : partingLimit)) event.preventDefault();
    });
  }
}

const syncSoon = newest(async () => {
  let pause = pace;
  try {
    await DraftStore.sync();
  } catch (error) {
    if (codeOf(error) !== "disconnected") throw error;
    pause = retryPace;
    syncSoon();
  }
  await sleep(pause);
});

/** @param {string} text */
const bytes = (text) => new TextEncoder().encode(text).length;

/** How much of its start and of its end a text shares with all the others, in whole characters. @param {string} text @param {string[]} others */
function sameEnds(text, others) {
  const shortest = Math.min(text.length, ...others.map((other) => other.length));
  let [start, end] = [0, 0];
  while (start < shortest && others.every((other) => other[start] === text[start])) start++;
  while (start + end < shortest && others.every((other) => other.at(-1 - end) === text.at(-1 - end))) end++;
  const splitsPair = (/** @type {number} */ at) => /[\udc00-\udfff]/.test(text.charAt(at));
  if (splitsPair(start)) start--;
  if (splitsPair(text.length - end)) end--;
  return /** @type {const} */ ([start, end]);
}

/**
 * Keeps what two windows wrote at once.
 * @param {Writing} theirs @param {Writing} mine @param {Draft[]} known the versions that this window has already seen @returns {Writing}
 */
function merge(theirs, mine, known) {
  const seen = [mine, ...known, ...known.map(inBox)];
  const seenImages = new Set(seen.flatMap(({ blocks }) => blocks.map((block) => block.payload?.hash)));
  const blocks = [...theirs.blocks.filter((block) => !seenImages.has(block.payload?.hash)), ...mine.blocks];
  if (seen.some(({ text }) => text === theirs.text) || mine.text.startsWith(theirs.text)) return { text: mine.text, blocks };
  if (theirs.text.startsWith(mine.text)) return { text: theirs.text, blocks };
  const base = known[0]?.text ?? "";
  const added = theirs.text.startsWith(base) && mine.text.startsWith(base) ? mine.text.slice(base.length) : mine.text;
  // Nobody typed the merged text, so a leading "!" must not make it a command.
  return { text: `${theirs.text.replace(/^!/, " !")}\n\n${added}`, blocks };
}
