// Comments on the lines of one file's diff.

import { form } from "./dialog.js";
import { button, h, iconButton } from "./dom.js";

/** @typedef {desktop.Comment} Remark */
/** @typedef {(change: Partial<desktop.ReviewChange>) => Promise<void>} Save */
/** @typedef {Omit<Remark, "id"> & {id?: string}} Draft */
/** @typedef {{save: Save, drafts: Map<string, Draft>}} Store a task's saved comments, and those that are being written */

/** @type {Map<string, Map<string, Draft>>} by task, so that they outlast the dialog */
const draftsByTask = new Map();

/** @param {string} task @param {Save} save @returns {Store} */
export function commentStore(task, save) {
  const drafts = draftsByTask.get(task) ?? new Map();
  draftsByTask.set(task, drafts);
  return { save, drafts };
}

/** A file has one new comment at a time. @param {{id?: string, file: string}} draft */
const draftKey = ({ id, file }) => id ?? `new in ${file}`;

/** @param {HTMLElement} line */
const isRemoved = (line) => line.classList.contains("del");

/** @param {HTMLElement} line */
const quoted = (line) => (isRemoved(line) ? "-" : line.classList.contains("ins") ? "+" : " ") + line.textContent;

/** @param {Pick<Remark, "first" | "last" | "removed">} comment */
const place = ({ first, last, removed }) => `${removed ? "removed " : ""}${last > first ? `lines ${first}–${last}` : `line ${first}`}`;

/** Lets a person comment on a diff: by a click on a line's number, with Shift for several lines, or with the arrow keys and Enter. */
export class Comments {
  #diff;
  #file;
  #store;
  /** @type {HTMLElement[]} */ #lines;
  /** Where the chosen lines begin and end, in either order. */ #anchor = -1;
  #head = -1;
  /** @type {HTMLElement[]} */ #shown = [];
  /** @type {HTMLElement | undefined} the box for a new comment */ #writing;

  /** @param {HTMLElement} diff @param {string} file @param {Store} store */
  constructor(diff, file, store) {
    this.#diff = diff;
    this.#file = file;
    this.#store = store;
    this.#lines = Array.from(diff.querySelectorAll("[data-line]"));
    diff.classList.add("reviewable");
    diff.addEventListener("mousedown", (event) => this.#numberUnder(event) >= 0 && event.preventDefault());
    diff.addEventListener("click", (event) => {
      const index = this.#numberUnder(event);
      if (index < 0) return;
      this.#choose(index, event.shiftKey);
      this.#write();
    });
    diff.addEventListener("keydown", (event) => event.target === diff && this.#key(event));
    const draft = store.drafts.get(draftKey({ file }));
    if (draft) this.#open(draft, this.#find(draft));
  }

  /** @param {Remark[]} comments the file's */
  show(comments) {
    for (const el of this.#shown) el.remove();
    this.#shown = comments.toReversed().map((comment) => {
      const line = this.#find(comment);
      const el = commentCard(comment, this.#store, !line);
      if (line) line.after(el);
      else this.#diff.prepend(el);
      return el;
    });
  }

  /** Finds the last line that a comment quotes. If several lines have that text, it takes the one nearest to the comment's line number. @param {Draft} comment */
  #find({ quote, last }) {
    const distance = (/** @type {HTMLElement} */ line) => Math.abs(Number(line.dataset.line) - last);
    return this.#lines.filter((line) => quoted(line) === quote.at(-1)).toSorted((a, b) => distance(a) - distance(b))[0];
  }

  /** The index of the line whose number is under the pointer, or -1. @param {MouseEvent} event */
  #numberUnder({ target, clientX }) {
    if (!(target instanceof HTMLElement) || !target.dataset.line) return -1;
    const inMargin = clientX - target.getBoundingClientRect().left < Number.parseFloat(getComputedStyle(target).paddingLeft);
    return inMargin ? this.#lines.indexOf(target) : -1;
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!this.#lines.length || (!step && event.key !== "Enter")) return;
    event.preventDefault();
    if (step || this.#head < 0) this.#choose(Math.min(Math.max(this.#head + (step ?? 0), 0), this.#lines.length - 1), event.shiftKey);
    this.#lines[this.#head]?.scrollIntoView({ block: "nearest" });
    if (!step) this.#write();
  }

  #chosen() {
    return this.#head < 0 ? [] : this.#lines.slice(Math.min(this.#anchor, this.#head), Math.max(this.#anchor, this.#head) + 1);
  }

  /** @param {number} index or -1 for none @param {boolean} extend */
  #choose(index, extend) {
    for (const line of this.#chosen()) line.classList.remove("chosen");
    if (!extend || this.#head < 0) this.#anchor = index;
    this.#head = index;
    for (const line of this.#chosen()) line.classList.add("chosen");
  }

  /** Opens the box below the chosen lines. What was typed in it for other lines moves along. */
  #write() {
    const lines = this.#chosen();
    const removed = lines.every(isRemoved);
    const numbers = lines.filter((line) => removed || !isRemoved(line)).map((line) => Number(line.dataset.line));
    const text = this.#writing?.querySelector("textarea")?.value ?? "";
    const comment = { file: this.#file, first: Math.min(...numbers), last: Math.max(...numbers), removed, quote: lines.map(quoted), text };
    this.#open(comment, lines.at(-1)).querySelector("textarea")?.focus();
  }

  /** @param {Draft} comment @param {HTMLElement | undefined} line the last one that it quotes, if the diff has that */
  #open(comment, line) {
    this.#writing?.remove();
    this.#writing = editor(comment, "", this.#store, () => {
      this.#writing?.remove();
      this.#writing = undefined;
      this.#diff.focus({ preventScroll: true });
    });
    if (line) line.after(this.#writing);
    else this.#diff.prepend(this.#writing);
    return this.#writing;
  }
}

/** @param {Draft} comment @param {string} saved the text that cancelling returns to @param {Store} store @param {() => void} closed */
function editor(comment, saved, { save, drafts }, closed) {
  const input = h("textarea", { rows: 3, required: true, "aria-label": `Comment on ${place(comment)}`, placeholder: `Comment on ${place(comment)}` });
  input.value = comment.text;
  const remember = () => (input.value === saved ? drafts.delete(draftKey(comment)) : drafts.set(draftKey(comment), { ...comment, text: input.value }));
  const close = () => {
    drafts.delete(draftKey(comment));
    closed();
  };
  remember();
  input.addEventListener("input", remember);
  const fields = form(async () => {
    await save({ remove: comment.id, add: /** @type {Remark} */ ({ ...comment, text: input.value }) });
    close();
  }, input, h("div", "buttons", button("small", close, "Cancel"), h("button", "small primary", comment.id ? "Save comment" : "Add comment")));
  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) fields.requestSubmit();
    if (event.key !== "Escape") return;
    // It would close the whole dialog.
    event.preventDefault();
    if (!input.value || input.value === saved) close();
  });
  return h("section", "comment", fields);
}

/** @param {Remark} comment @param {Store} store @param {boolean} adrift its lines are no longer in the diff, so the card quotes them */
export function commentCard(comment, store, adrift) {
  const card = h("section", "comment",
    h("div", "line muted", h("span", "name", `${adrift ? `${comment.file}, ` : "On "}${place(comment)}`), adrift && h("span", "badge", "not in this diff"), h("span", "spacer"),
      iconButton("edit", "Edit comment", () => edit(comment).querySelector("textarea")?.focus()), iconButton("delete", "Delete comment", () => store.save({ remove: comment.id }))),
    adrift && h("pre", "words muted", comment.quote.join("\n")),
    h("p", "words", comment.text));
  const el = h("section", "remark", card);

  /** @param {Draft} draft @returns {HTMLElement} */
  function edit(draft) {
    el.replaceChildren(editor(draft, comment.text, store, () => el.replaceChildren(card)));
    return el;
  }
  const draft = store.drafts.get(draftKey(comment));
  return draft ? edit(draft) : el;
}
