// The one place where HTML enters the page. It all comes from package markup.

import { attempt, h } from "./dom.js";

const policy = typeof trustedTypes === "undefined" ? undefined : trustedTypes.createPolicy("markup", { createHTML: (html) => html });

/** @param {string} html */
export function parse(html) {
  const template = h("template");
  template.innerHTML = policy?.createHTML(html) ?? html;
  for (const box of template.content.querySelectorAll("input")) box.ariaLabel = "Done";
  return template.content;
}

/** An element that shows a stream of patches. It alters only what changed, so a selection in it survives. */
export class Streamed {
  #settled = "";
  #tail = "";
  /** @type {ChildNode | null} the last node that will not change */ #edge = null;

  /** @param {string} style */
  constructor(style) {
    this.el = h("div", style);
  }

  /** Takes a patch in, for the next paint. @param {Patch} patch */
  take({ reset, keep = 0, html, done = 0 }) {
    if (reset) [this.#settled, this.#tail, this.#edge] = ["", "", null];
    const all = this.#tail.slice(0, keep) + html;
    this.#settled += all.slice(0, done);
    this.#tail = all.slice(done);
  }

  paint() {
    let next = this.#edge ? this.#edge.nextSibling : this.el.firstChild;
    if (this.#settled) {
      next = morph(this.el, next, parse(this.#settled));
      this.#edge = next ? next.previousSibling : this.el.lastChild;
      this.#settled = "";
    }
    removeFrom(morph(this.el, next, parse(this.#tail)));
  }
}

/**
 * Makes parent's children from old onwards like model's, and returns the first that is left over.
 * @param {Node} parent @param {ChildNode | null} old @param {Node} model
 */
function morph(parent, old, model) {
  for (const node of Array.from(model.childNodes)) {
    if (!old || !(old instanceof Text ? node instanceof Text : old.cloneNode().isEqualNode(node.cloneNode()))) {
      if (old) old.replaceWith(node);
      else parent.appendChild(node);
      old = node;
    } else if (old instanceof Text && node instanceof Text) {
      let same = node.data.startsWith(old.data) ? old.length : 0;
      while (same < old.length && old.data[same] === node.data[same]) same++;
      if (old.data !== node.data) old.replaceData(same, old.length, node.data.slice(same));
    } else if (!old.isEqualNode(node)) {
      removeFrom(morph(old, old.firstChild, node));
    }
    old = old.nextSibling;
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
