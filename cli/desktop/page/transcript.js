// A task's rows, in a pane that follows the newest until the person scrolls or selects.

import { post } from "./api.js";
import { button, h, iconButton } from "./dom.js";
import { ready } from "./home.js";
import { isTakenBack } from "./rewind.js";
import { RowView } from "./rows.js";

/** Rows are laid out in groups, so that the browser can skip those out of sight. */
const groupSize = 50;

/** A pane that follows keeps only this many groups: the browser's work on each new row grows with the page. */
const keptGroups = 8;

export class Transcript {
  /** @type {Map<number, RowView>} */ views = new Map();
  /** Goes after the last row. */ foot = h("div", "foot");
  #task;
  #current;
  /** @type {Set<RowView>} the settled questions whose tool calls are not loaded */ #strays = new Set();
  #older = 0;
  /** @type {Promise<void> | undefined} */ #loading;
  /** @type {Exclusion[]} */ #excluded = [];
  /** @type {event.Span[]} */ #rewound = [];
  #pinned = true;
  #top = 0;
  #groups = h("div");
  #more = button("quiet earlier", () => this.#loadOlder(), "Show earlier messages");
  #scroller = h("div", { class: "scroller", tabindex: 0, role: "region" }, h("div", "", this.#more, this.#groups, this.foot));
  #latest = iconButton("down", "Jump to the latest", () => this.pin());
  el = h("div", "transcript", this.#scroller, this.#latest);

  /** @param {string} task @param {string} label @param {AbortSignal} signal @param {boolean} [current] false for a past revision */
  constructor(task, label, signal, current = true) {
    this.#task = task;
    this.#current = current;
    this.#scroller.ariaLabel = label;
    this.#more.hidden = this.#latest.hidden = true;
    this.#scroller.addEventListener("scroll", () => {
      this.#notePosition();
      if (this.#older && ready() && !this.#pinned && this.#top < 2 * this.#scroller.clientHeight) this.#more.click();
    }, { passive: true });
    this.#scroller.addEventListener("click", ({ target }) => {
      // What a person unfolds stays where it is.
      if (target instanceof Element && target.closest("summary")) this.#pinned = false;
    });
    const observer = new ResizeObserver(() => (this.#notePosition(), this.#follow()));
    for (const el of [this.#scroller, ...this.#scroller.children]) observer.observe(el);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  /**
   * The scroll position is read before the changes and restored after them, so that a shift which they cause is not mistaken for the person scrolling.
   * @param {TaskFrame} frame @param {() => void} [beside] makes whatever other changes go with the frame
   */
  apply(frame, beside) {
    // A frame without state only adds text, which shifts nothing. Skipping the read lets several such frames share one layout.
    if (frame.state) this.#notePosition();
    if (frame.reset) {
      this.views.clear();
      this.#strays.clear();
      this.#groups.replaceChildren();
      this.#setOlder(frame);
      this.#excluded = [];
      this.#pinned = true;
    }
    for (const row of frame.rows ?? []) {
      const view = this.views.get(row.id);
      if (view) view.update(row);
      else this.#append(this.#view(row));
      this.#placeAnswer(this.views.get(row.id));
    }
    if (!frame.state) return;
    this.#exclude(frame.state.excluded ?? []);
    this.#showRewound(frame.state.rewound ?? []);
    beside?.();
    this.#follow();
    this.#shed();
  }

  pin() {
    this.#pinned = true;
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
    this.#top = this.#scroller.scrollTop;
    this.#showPosition();
  }

  /** Scrolls to a row, loading what lies between. @param {number} id */
  async reveal(id) {
    while (this.#older > id) await this.#loadOlder(2000);
    const view = this.views.get(id);
    if (!view) return;
    this.#pinned = false;
    this.#showPosition();
    view.unfold();
    view.el.classList.add("found");
    view.el.scrollIntoView({ block: "center" });
  }

  #notePosition() {
    const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
    if (!clientHeight) return;
    if (scrollHeight - scrollTop - clientHeight < 4) this.#pinned = true;
    else if (scrollTop < this.#top) this.#pinned = false;
    this.#top = scrollTop;
    this.#showPosition();
  }

  /** The browser's own anchoring would look like a person scrolling up, so it is off while the pane follows. */
  #showPosition() {
    if (this.#latest.hidden !== this.#pinned) this.#latest.hidden = this.#pinned;
    this.#scroller.classList.toggle("pinned", this.#pinned);
  }

  #follow() {
    const selection = getSelection();
    if (selection && !selection.isCollapsed && this.#scroller.contains(selection.anchorNode)) this.#pinned = false;
    if (this.#pinned) this.pin();
    else this.#notePosition();
  }

  /** @param {Row} row */
  #view(row) {
    const view = new RowView(this.#task, row, this.#current);
    this.views.set(row.id, view);
    if (isTakenBack(this.#rewound, row.id)) view.el.classList.add("rewound");
    if (this.#excluded.some((part) => part.row === row.id)) this.#mark(row.id);
    return view;
  }

  /** Moves a settled question under the call that it was about. Other calls of the same reply may lie between. @param {RowView} [view] */
  #placeAnswer(view) {
    const question = view?.row.question;
    if (!view || !question?.call || view.row.open) return;
    // A call's id is unique only among the open ones, so the nearest one before the question is meant.
    /** @type {RowView | undefined} */ let asker;
    for (const other of this.views.values()) {
      if (other.row.tool?.call === question.call && other.row.id < view.row.id && other.row.id > (asker?.row.id ?? 0)) asker = other;
    }
    asker?.answer(question);
    view.el.hidden = Boolean(asker);
    if (asker) this.#strays.delete(view);
    else this.#strays.add(view);
  }

  /** @param {RowView} view */
  #append(view) {
    let group = this.#groups.lastElementChild;
    if (!group || group.childElementCount >= groupSize) {
      if (group) rest(group);
      group = this.#groups.appendChild(h("div", "group"));
    }
    group.append(view.el);
  }

  /** Lets the oldest rows go, to be loaded again if the person scrolls back. */
  #shed() {
    if (!this.#pinned || this.#loading || this.#groups.childElementCount <= keptGroups) return;
    for (const group of Array.from(this.#groups.children).slice(0, -keptGroups)) {
      const ids = Array.from(group.children, (el) => Number(el.getAttribute("data-row")));
      if (ids.some((id) => this.views.get(id)?.row.open)) break;
      for (const id of ids) this.views.delete(id);
      this.#setOlder({ older: Math.max(this.#older, ...ids.map((id) => id + 1)) });
      group.remove();
    }
    this.pin();
  }

  /** @param {TaskFrame} frame */
  #setOlder({ older = 0 }) {
    this.#older = older;
    this.#more.hidden = !older;
  }

  #loadOlder(limit = 2 * groupSize) {
    this.#loading ??= this.#prepend(limit).finally(() => (this.#loading = undefined));
    return this.#loading;
  }

  /** @param {number} limit */
  async #prepend(limit) {
    const before = this.#older;
    const page = await post("rows", { task: this.#task, before, limit });
    if (before !== this.#older) return;
    const added = (page.rows ?? []).filter((row) => !this.views.has(row.id)).map((row) => this.#view(row));
    for (const view of [...added, ...this.#strays]) this.#placeAnswer(view);
    // A row that was still open when the task was shown may belong among these.
    const views = Array.from(this.views.values()).filter(({ row }) => row.id < before && row.id >= (page.older ?? 0)).toSorted((a, b) => a.row.id - b.row.id);
    const anchor = this.#groups.firstElementChild;
    const offset = () => anchor?.getBoundingClientRect().top ?? 0;
    const was = offset();
    const groups = Array.from({ length: Math.ceil(views.length / groupSize) }, (_, i) =>
      h("div", "group", ...views.slice(i * groupSize, (i + 1) * groupSize).map((view) => view.el)));
    this.#groups.prepend(...groups);
    this.#setOlder(page);
    this.#scroller.scrollTop += offset() - was;
    groups.forEach(rest);
  }

  /** @param {Exclusion[]} parts */
  #exclude(parts) {
    if (JSON.stringify(parts) === JSON.stringify(this.#excluded)) return;
    const touched = new Set([...parts, ...this.#excluded].map((part) => part.row));
    this.#excluded = parts;
    for (const id of touched) this.#mark(id);
  }

  /** @param {event.Span[]} spans */
  #showRewound(spans) {
    if (JSON.stringify(spans) === JSON.stringify(this.#rewound)) return;
    this.#rewound = spans;
    for (const [id, view] of this.views) view.el.classList.toggle("rewound", isTakenBack(spans, id));
  }

  /** @param {number} id */
  #mark(id) {
    this.views.get(id)?.exclude(this.#excluded.filter((part) => part.row === id));
  }
}

/** Lets the browser skip a group once it has been laid out, and so knows its height. @param {Element} group */
function rest(group) {
  requestAnimationFrame(() => requestAnimationFrame(() => group.classList.add("resting")));
}
