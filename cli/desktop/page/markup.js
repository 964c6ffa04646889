// The one place where HTML enters the page. It all comes from package markup.

import { attempt, fill, h } from "./dom.js";

const policy = typeof trustedTypes === "undefined" ? undefined : trustedTypes.createPolicy("markup", { createHTML: (html) => html });

/** @param {string} html */
export function parse(html) {
  const template = h("template");
  template.innerHTML = policy?.createHTML(html) ?? html;
  for (const box of template.content.querySelectorAll("input")) {
    box.ariaLabel = "Done";
    box.closest("li")?.classList.add("task");
  }
  // A wide table scrolls, which the keyboard must be able to do too.
  for (const table of template.content.querySelectorAll("table")) table.tabIndex = 0;
  return template.content;
}

/** Long text is nested in two levels, so that the browser can skip what is out of sight: about 100 nodes make a stretch, and 16 stretches a shelf. */
const [stretchSize, shelfSize] = [100, 16];

/** Whether any text is selected. It is cached, because reading the selection forces a layout. */
let selecting = false;
document.addEventListener("selectionchange", () => (selecting = !getSelection()?.isCollapsed));

/** An element that shows a stream of patches. It alters only what changed, so a selection in it survives. */
export class Streamed {
  #settled = "";
  #tail = "";
  #stretch = h("div", "stretch");
  #shelf = h("div", "shelf", this.#stretch);
  /** @type {ChildNode | null} the last node of the newest stretch that will not change */ #edge = null;
  #fresh = true;

  /** @param {string} style */
  constructor(style) {
    this.el = h("div", style);
  }

  /** Takes a patch in, for the next paint. @param {Patch} patch */
  take({ reset, keep = 0, html, done = 0 }) {
    if (reset) [this.#settled, this.#tail, this.#fresh] = ["", "", true];
    const all = this.#tail.slice(0, keep) + html;
    this.#settled += all.slice(0, done);
    this.#tail = all.slice(done);
  }

  paint() {
    if (this.#fresh) {
      fill(this.#shelf, this.#stretch);
      fill(this.el, Boolean(this.#settled || this.#tail) && this.#shelf);
      [this.#edge, this.#fresh] = [null, !this.el.hasChildNodes()];
    }
    let old = this.#edge ? this.#edge.nextSibling : this.#stretch.firstChild;
    for (const node of this.#settled ? Array.from(parse(this.#settled).childNodes) : []) {
      if (!old && this.#endsBefore(node)) this.#nextStretch();
      this.#edge = morphOne(this.#stretch, old, node);
      old = this.#edge.nextSibling;
    }
    this.#settled = "";
    const tail = parse(this.#tail);
    // Starting a new stretch here rebuilds the tail, which would destroy a selection in it.
    if (tail.firstChild && !selecting && this.#endsBefore(tail.firstChild)) {
      removeFrom(old);
      this.#nextStretch();
      old = null;
    }
    removeFrom(morph(this.#stretch, old, tail));
  }

  #nextStretch() {
    this.#stretch.classList.add("full");
    if (this.#shelf.childElementCount === shelfSize) {
      this.#shelf.classList.add("full");
      this.#shelf = this.el.appendChild(h("div", "shelf"));
    }
    [this.#stretch, this.#edge] = [this.#shelf.appendChild(h("div", "stretch")), null];
  }

  /** Whether the newest stretch is full. The pieces of one block stay together. @param {ChildNode} next */
  #endsBefore(next) {
    const joined = [this.#edge, next].some((node) => node instanceof Element && node.matches(".seam"));
    return next instanceof Element && !joined && Boolean(this.#edge) && this.#stretch.childNodes.length > stretchSize;
  }
}

/**
 * Makes parent's children from old onwards like model's, and returns the first that is left over.
 * @param {Node} parent @param {ChildNode | null} old @param {Node} model
 */
function morph(parent, old, model) {
  for (const node of Array.from(model.childNodes)) old = morphOne(parent, old, node).nextSibling;
  return old;
}

/** Makes old like node, or else puts node in its place, and returns whichever is there now. @param {Node} parent @param {ChildNode | null} old @param {ChildNode} node */
function morphOne(parent, old, node) {
  if (!old) return parent.appendChild(node);
  if (old.isEqualNode(node)) return old;
  if (old instanceof Text && node instanceof Text) {
    let same = node.data.startsWith(old.data) ? old.length : 0;
    while (same < old.length && old.data[same] === node.data[same]) same++;
    old.replaceData(same, old.length, node.data.slice(same));
  } else if (old.cloneNode().isEqualNode(node.cloneNode())) {
    removeFrom(morph(old, old.firstChild, node));
  } else {
    old.replaceWith(node);
    return node;
  }
  return old;
}

/** @param {ChildNode | null} node */
function removeFrom(node) {
  if (!node) return;
  while (node.nextSibling) node.nextSibling.remove();
  node.remove();
}

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement && target.matches(".code .copy"))) return;
  // A long block arrives in pieces, with a seam between each two.
  let text = "";
  for (let piece = target.closest(".code"); piece?.matches(".code"); ) {
    text += piece.querySelector("code")?.textContent ?? "";
    piece = piece.nextElementSibling?.matches(".seam") ? piece.nextElementSibling.nextElementSibling : null;
  }
  void attempt(async () => {
    await navigator.clipboard.writeText(text);
    target.textContent = "Copied";
    setTimeout(() => (target.textContent = "Copy"), 1500);
  });
});
