// A task as it stood at any revision.

import { Feed, post, sleep } from "./api.js";
import { conversation } from "./conversation.js";
import { button, fill, h, icon, iconButton, newest } from "./dom.js";
import { clock } from "./format.js";
import { Inspector } from "./inspector.js";
import { parse } from "./markup.js";
import { copy, fork } from "./rows.js";
import { header } from "./sidebar.js";
import { Transcript } from "./transcript.js";

/** @param {string} task @param {AbortSignal} signal */
export function debugView(task, signal) {
  /** @type {Map<number, Span>} by first revision */ const spans = new Map();
  let [head, revision, following] = [0, 0, true];
  const title = h("h1", "name", "Debugger");
  const live = conversation(task, { changed: (state) => (title.textContent = state.title ?? "Debugger") }, signal);
  const past = new Transcript(task, "Transcript at this revision", signal, false);
  const inspector = new Inspector(task, go);
  const slider = h("input", { type: "range", min: 1, "aria-label": "Revision" });
  slider.addEventListener("input", () => go(slider.valueAsNumber));
  const position = h("span", "position");
  const event = h("section", { class: "event", "aria-label": "Event" });

  const load = newest(async (/** @type {number} */ at) => {
    const moment = await post("moment", { task, at, rows: following ? 0 : 100 });
    const { kind, receipt, time } = moment;
    if (!following) past.apply(moment);
    fill(event,
      h("div", "line", h("h2", "name mono", kind), h("span", "when", clock(time))),
      h("div", "line muted", "Receipt", h("span", "name mono", receipt), iconButton("copy", "Copy cursor", () => copy(`${at}:${receipt}`))),
      parse(moment.data));
    // A stream moves the newest revision faster than anyone reads.
    if (following) await sleep(250);
  });

  /** @param {number} to */
  function go(to) {
    revision = Math.max(1, Math.min(to, head));
    following = revision === head;
    draw();
    load(revision);
  }

  function draw() {
    Object.assign(slider, { max: head, value: revision });
    position.textContent = `Revision ${revision} of ${head}`;
    live.el.hidden = !following;
    past.el.hidden = following;
    inspector.show(spans, revision);
  }

  /** The revisions at which a run, step or tool began or ended. */
  const marks = () => Array.from(spans.values()).flatMap(({ start, end }) => [start, end ?? start]).toSorted((a, b) => a - b);

  Feed.follow(() => `outline/${task}`, (/** @type {desktop.OutlineFrame} */ frame) => {
    if (frame.reset) spans.clear();
    for (const span of frame.spans ?? []) spans.set(span.start, span);
    if (!frame.head || !frame.live) return;
    head = frame.head;
    if (following || revision > head) go(head);
    else draw();
  }, signal);

  past.el.hidden = true;
  const el = h("div", "view",
    header(title, h("span", "spacer"), button("quiet", () => fork(task, revision), icon("branch"), h("span", "label", "Fork here")),
      h("a", { class: "button quiet", href: `#/task/${task}` }, icon("close"), h("span", "label", "Leave debugger"))),
    h("div", "scrubber steppers",
      iconButton("first", "Previous step", () => go(marks().findLast((mark) => mark < revision) ?? 1)),
      iconButton("left", "Previous revision", () => go(revision - 1)),
      iconButton("right", "Next revision", () => go(revision + 1)),
      iconButton("last", "Next step", () => go(marks().find((mark) => mark > revision) ?? head)), slider, position),
    h("div", "panes", live.el, past.el, h("div", "inspector", event, inspector.el)));
  return { el, focus: () => slider.focus() };
}
