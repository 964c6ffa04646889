// The debugger's tabs: the timeline, the model request and the ACP trace.

import { codeOf, post } from "./api.js";
import { button, fill, h, Kept, newest, reason } from "./dom.js";
import { clock, count, dotted, duration, size } from "./format.js";
import { copy } from "./rows.js";

/** The timeline is drawn again with each event of a run, so it shows only so many spans at once. */
const pageSize = 100;

export class Inspector {
  #task;
  #go;
  #tab = "Timeline";
  /** What the panel holds, so that it is not fetched again for each revision. */ #shown = "";
  /** @type {Span[]} */ #spans = [];
  #revision = 0;
  /** The index of the first span on the timeline's page. */ #first = 0;
  #kept = new Kept();
  #panel = h("div", { class: "panel", role: "tabpanel", tabindex: 0 });
  #tabs = ["Timeline", "Request", "ACP trace"].map((name) => h("button", { role: "tab", onclick: () => ((this.#tab = name), this.#draw()) }, name));
  el = h("div", "tabbed", h("div", { role: "tablist", onkeydown: (event) => this.#key(event) }, ...this.#tabs), this.#panel);

  /** @param {string} task @param {(revision: number) => void} go */
  constructor(task, go) {
    this.#task = task;
    this.#go = go;
  }

  /** @param {Map<number, Span>} spans @param {number} revision */
  show(spans, revision) {
    this.#spans = Array.from(spans.values());
    this.#revision = revision;
    this.#draw();
  }

  /** @param {KeyboardEvent} event */
  #key({ key }) {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[key];
    const tab = step && this.#tabs.at((this.#tabs.findIndex((each) => each.textContent === this.#tab) + step) % this.#tabs.length);
    if (!tab) return;
    tab.focus();
    tab.click();
  }

  #draw() {
    for (const tab of this.#tabs) tab.ariaSelected = String(tab.textContent === this.#tab);
    this.#panel.ariaLabel = this.#tab;
    const latest = (/** @type {string} */ type) => this.#spans.findLast((span) => span.type === type && span.start <= this.#revision);
    const [run, step] = [latest("run"), latest("step")];
    if (this.#tab === "Timeline") return this.#timeline(run);
    const wanted = this.#tab === "Request" ? `request ${step?.step}` : `trace ${run?.run} ${run?.end}`;
    if (wanted === this.#shown) return;
    this.#shown = wanted;
    this.#fetch({ wanted, build: () => (wanted.startsWith("request") ? this.#request(step) : this.#trace(run)) });
  }

  #fetch = newest(async (/** @type {{wanted: string, build: () => Promise<Child[]>}} */ { wanted, build }) => {
    const children = await build().catch((error) => (codeOf(error) === "disconnected" ? Promise.reject(error) : [h("p", "problem", reason(error))]));
    if (wanted === this.#shown) fill(this.#panel, ...children);
  });

  /** The runs, and the steps and tools of the current one along their time: the page of them that holds the revision. @param {Span} [current] */
  #timeline(current) {
    this.#shown = "";
    this.#kept.begin();
    const all = this.#spans.filter((span) => span.type === "run" || span.run === current?.run);
    const first = pageSize * Math.floor(Math.max(0, all.findLastIndex((span) => span.start <= this.#revision)) / pageSize);
    const page = all.slice(first, first + pageSize);
    const within = page.filter((span) => span.run === current?.run);
    const from = Date.parse(within[0]?.began ?? "");
    const length = within.reduce((most, span) => Math.max(most, Date.parse(span.ended ?? span.began) - from), 1);
    const turn = (/** @type {string} */ name, /** @type {Span | undefined} */ to) =>
      to && this.#kept.get([name, to.start], () => button("quiet small", () => (this.#panel.focus(), this.#go(to.start)), name));
    fill(this.#panel, !all.length && h("p", "muted", "Nothing has run yet."), turn("Earlier", all[first - 1]),
      ...page.map((span) => {
        const el = this.#kept.get(span, () => button(`quiet span ${span.type} ${span.status ?? ""}`, () => this.#go(span.end ?? span.start),
          h("span", "name", span.label), h("span", "track", h("span", "bar")), h("span", "when", span.ended ? duration(span.began, span.ended) : "open")));
        const place = (/** @type {string | undefined} */ time) => (time ? (100 * (Date.parse(time) - from)) / length : 100);
        el.style.setProperty("--from", `${place(span.began)}%`);
        el.style.setProperty("--width", `${place(span.ended) - place(span.began)}%`);
        el.classList.toggle("other", span.run !== current?.run);
        el.ariaCurrent = span.start <= this.#revision && this.#revision <= (span.end ?? Infinity) ? "step" : null;
        return el;
      }), turn("Later", all[first + pageSize]));
    if (first === this.#first) return;
    this.#panel.scrollTop = first < this.#first ? this.#panel.scrollHeight : 0;
    this.#first = first;
  }

  /** @param {Span} [step] */
  async #request(step) {
    if (!step) return [h("p", "muted", "The built-in engine had made no model request by this revision.")];
    const which = { task: this.#task, step: step.step };
    const { parts, bytes, differs } = await post("request", which);
    const added = parts.filter((part) => part.new).length;
    const copyBody = async () => copy((await post("call/task.request", which)).body);
    const about = dotted(step.label, size(bytes), added > 0 && `${count(added, "part")} new since the request before`,
      differs && "differs from what was sent, which another version of taskhost worded");
    return [
      h("div", "line about", h("p", "muted", about), h("span", "spacer"), button("small", copyBody, "Copy JSON")),
      ...parts.map((part) => folded(() => part.text,
        h("span", "badge", part.label), h("span", "name", part.text.slice(0, 200)), part.new && h("span", "badge warn", "New"), h("span", "when", size(part.bytes)))),
    ];
  }

  /** @param {Span} [run] */
  async #trace(run) {
    const frames = run && (await post("call/task.trace", { task: this.#task, run: run.run })).frames;
    if (!frames?.length) return [h("p", "muted", "This run has no trace. One is kept, with secrets redacted, when an external agent's run ends.")];
    return frames.map(({ time, from, frame, text }) => {
      const what = text ?? frame?.method ?? `${frame?.error ? "error" : "result"} for ${JSON.stringify(frame?.id)}`;
      return folded(() => text ?? JSON.stringify(frame, null, 2), h("span", "badge", from), h("span", "name mono", what), h("span", "when", clock(time)));
    });
  }
}

/** A line that unfolds to text, which is laid out only then. @param {() => string} text @param {...Child} summary */
function folded(text, ...summary) {
  const el = h("details", "frame", h("summary", "", ...summary));
  el.addEventListener("toggle", () => fill(el, el.firstChild, h("pre", "", text())));
  return el;
}
