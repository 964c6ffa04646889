// Comments on the lines of one file's diff.

import { form } from "./dialog.js";
import { button, h, iconButton } from "./dom.js";

/** @typedef {desktop.Comment} Remark */
/** @typedef {(change: Partial<desktop.ReviewChange>) => Promise<void>} Save */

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
  #save;
  /** @type {HTMLElement[]} */ #lines;
  /** Where the chosen lines begin and end, in either order. */ #anchor = -1;
  #head = -1;
  /** @type {HTMLElement[]} */ #shown = [];
  /** @type {HTMLElement | undefined} the box for a new comment */ #writing;

  /** @param {HTMLElement} diff @param {string} file @param {Save} save */
  constructor(diff, file, save) {
    this.#diff = diff;
    this.#file = file;
    this.#save = save;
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
  }

  /** @param {Remark[]} comments the file's */
  show(comments) {
    for (const el of this.#shown) el.remove();
    this.#shown = comments.toReversed().map((comment) => {
      const line = this.#find(comment);
      const el = commentCard(comment, this.#save, !line);
      if (line) line.after(el);
      else this.#diff.prepend(el);
      return el;
    });
  }

  /** The last line that a comment quotes: the one with that text which is nearest to where it was. @param {Remark} comment */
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
    this.#writing?.remove();
    this.#writing = editor(comment, this.#save, () => {
      this.#writing?.remove();
      this.#writing = undefined;
      this.#diff.focus({ preventScroll: true });
    });
    lines.at(-1)?.after(this.#writing);
    this.#writing.querySelector("textarea")?.focus();
  }
}

/** @param {Omit<Remark, "id"> & {id?: string}} comment @param {Save} save @param {() => void} close */
function editor(comment, save, close) {
  const input = h("textarea", { rows: 3, required: true, "aria-label": `Comment on ${place(comment)}`, placeholder: `Comment on ${place(comment)}` });
  input.value = comment.text;
  const fields = form(async () => {
    await save({ remove: comment.id, add: /** @type {Remark} */ ({ ...comment, text: input.value }) });
    close();
  }, input, h("div", "buttons", button("small", close, "Cancel"), h("button", "small primary", comment.id ? "Save comment" : "Add comment")));
  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) fields.requestSubmit();
    if (event.key !== "Escape") return;
    // It would close the whole dialog, and lose what was typed.
    event.preventDefault();
    if (!input.value || input.value === comment.text) close();
  });
  return h("section", "comment", fields);
}

/** @param {Remark} comment @param {Save} save @param {boolean} adrift its lines are not in the diff, so it shows them itself */
export function commentCard(comment, save, adrift) {
  const el = h("section", "comment",
    h("div", "line muted", h("span", "name", `${adrift ? `${comment.file}, ` : "On "}${place(comment)}`), adrift && h("span", "badge", "not in this diff"), h("span", "spacer"),
      iconButton("edit", "Edit comment", edit), iconButton("delete", "Delete comment", () => save({ remove: comment.id }))),
    adrift && h("pre", "words muted", comment.quote.join("\n")),
    h("p", "words", comment.text));

  function edit() {
    /** @type {HTMLElement} */
    const box = editor(comment, save, () => (box.remove(), (el.hidden = false)));
    el.hidden = true;
    el.after(box);
    box.querySelector("textarea")?.focus();
  }
  return el;
}
