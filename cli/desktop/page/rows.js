// How each type of row looks.

import { admit, post } from "./api.js";
import { diffStat, fileDiff } from "./changes.js";
import { device } from "./device.js";
import { fill, h, icon, iconButton, isIcon, sentence, toast } from "./dom.js";
import { capitalized, count, dotted, duration, span, usage } from "./format.js";
import { Streamed } from "./markup.js";
import { rewindButton } from "./rewind.js";

/** @type {Record<string, string>} */
export const outcomes = { completed: "Done", cancelled: "Stopped", failed: "Failed", interrupted: "Interrupted" };

/** @type {Record<string, string>} */
const reasons = { max_tokens: "token limit reached", max_steps: "step limit reached", refusal: "the model refused", host_stopped: "the host stopped" };

/** One row of a transcript. */
export class RowView {
  /** @type {Streamed | undefined} */ #body;
  /** @type {HTMLDetailsElement | undefined} */ #fold;
  #summary = h("summary");
  /** The person has folded or unfolded the row, so it stays as they left it. */ #touched = false;
  /** @type {Map<number, string>} what to say of each excluded part; 0 is the whole row */ #excluded = new Map();
  /** @type {Question[]} the settled questions about this row's tool call */ #answers = [];
  #task;
  #current;

  /** @param {string} task @param {Row} row @param {boolean} current false if the row shows the past, which cannot be changed */
  constructor(task, row, current) {
    this.#task = task;
    this.#current = current;
    this.row = row;
    this.el = h("div", { class: `row ${row.type}`, "data-row": row.id });
    this.#summary.addEventListener("click", () => (this.#touched = true));
    if (row.body) {
      this.#body = new Streamed(row.plain || row.tool ? "output" : "prose");
      this.#body.take(row.body);
    }
    this.#draw();
  }

  /** Applies a change, which leaves out what stayed the same. @param {Row} change */
  update(change) {
    const redraw = change.tool ?? change.question ?? !change.open;
    this.row = { ...this.row, ...change, open: change.open };
    if (change.body) this.#body?.take(change.body);
    if (redraw) this.#draw();
    else if (this.row.tool && !this.#body?.el.parentNode) this.#drawInside();
    else if (this.#fold?.open ?? true) this.#paint();
  }

  /** A tool's live output scrolls along, unless the person has scrolled it back. */
  #paint() {
    const pane = this.row.tool && this.row.open ? this.#body?.el : undefined;
    const atEnd = pane && (!pane.isConnected || pane.scrollHeight - pane.scrollTop - pane.clientHeight < 4);
    this.#body?.paint();
    if (atEnd) queueMicrotask(() => (pane.scrollTop = pane.scrollHeight));
  }

  /** @param {Exclusion[]} parts */
  exclude(parts) {
    this.#excluded = new Map(parts.map(({ block = 0, note }) => [block, note]));
    this.el.classList.toggle("excluded", this.#excluded.has(0));
    const label = this.el.querySelector(":focus")?.getAttribute("data-block");
    this.#draw();
    const successor = label && this.el.querySelector(`[data-block="${label}"]`);
    if (successor instanceof HTMLElement) successor.focus();
  }

  /** Shows how a question about this row's tool call was settled. @param {Question} question */
  answer(question) {
    this.#answers.push(question);
    this.#draw();
  }

  unfold() {
    this.#touched = true;
    this.#draw(true);
  }

  /** @param {boolean} [unfold] */
  #draw(unfold) {
    const { row } = this;
    if (row.tool || row.type === "thought" || row.type === "summary") return this.#drawFolded(unfold);
    this.#body?.paint();
    const { message, end, question, delegate } = row;
    fill(this.el,
      this.#body?.el,
      row.type === "text" && !row.open && h("span", "actions margin", this.#excluder(0, row.plain ? "output" : "reply")),
      row.type === "text" && this.#exclusionNote(),
      message && this.#message(message),
      end && this.#end(end),
      question && !row.open && answered(question, false),
      delegate && h("a", { class: "aside", href: `#/task/${delegate.task}` }, icon("branch"), `Delegated to ${delegate.engine}`),
      row.type === "notice" && h("p", row.warning ? "aside warn" : "aside", row.warning && icon("warning"), row.text));
  }

  /** A folded row builds its content only once it is opened. @param {boolean} [unfold] */
  #drawFolded(unfold) {
    const { tool, type, open } = this.row;
    const fold = (this.#fold ??= h("details", { ontoggle: () => this.#drawInside() }, this.#summary));
    if (tool) {
      fill(this.#summary,
        tool.status === "running" ? h("span", { class: "spinner", role: "img", "aria-label": "Running" }) : icon(tool.category && isIcon(tool.category) ? tool.category : "other"),
        h("span", tool.command ? "name mono" : "name", tool.title),
        tool.files && diffStat(tool.files),
        troubleBadge(tool),
        tool.sandboxed && h("span", "badge muted", "Sandboxed"),
        h("span", "when", tool.status === "completed" && span((tool.took ?? 0) / 1e6)));
    } else {
      fill(this.#summary, icon(type === "summary" ? "history" : "think"),
        h("span", "name", type === "summary" ? "Earlier messages were summarized" : open ? "Thinking…" : "Reasoning"));
    }
    if (unfold) fold.open = true;
    else if (tool && !this.#touched) fold.open = tool.shows === "diffs" || (tool.shows === "output" && tool.status !== "completed");
    const excludable = !open && type !== "thought" && !tool?.by_host;
    fill(this.el, fold, excludable && h("span", "actions margin", this.#excluder(0, tool ? "result" : "summary")),
      ...this.#answers.map((question) => answered(question, true)), this.#exclusionNote());
    this.#drawInside();
  }

  #drawInside() {
    if (!this.#fold?.open) return;
    const { tool, open } = this.row;
    const files = tool?.files;
    this.#paint();
    if (tool && this.#body) this.#body.el.tabIndex = 0;
    const inside = this.#fold.querySelector(".inside") ?? this.#fold.appendChild(h("div", "inside"));
    fill(inside,
      argumentList(tool?.arguments),
      ...(files ?? []).map((file) => fileDiff(file, files?.length !== 1)),
      !(files && tool?.status === "completed") && this.#body?.el.hasChildNodes() && this.#body.el,
      tool && !open && !files && !this.#body?.el.hasChildNodes() && h("div", "output muted", "No output"),
      tool?.images && h("div", "attachments", ...tool.images.map((block, i) => this.#attachment(block, i + 1))));
  }

  /** @param {Message} message */
  #message(message) {
    const text = message.typed;
    const attachments = message.blocks.map((block, i) => block.type !== "text" && this.#attachment(block, i + 1)).filter(Boolean);
    const client = message.by?.client;
    return h("div", "said",
      h("div", "bubble", attachments.length > 0 && h("div", "attachments", ...attachments), text && h("div", message.type === "shell" ? "words mono" : "words", text)),
      h("div", "byline",
        h("span", "actions", iconButton("copy", "Copy message", () => copy(text)), this.#current && !device.limited && rewindButton(this.#task, this.row.id, message), this.#excluder(0, "message")),
        dotted(this.#exclusion(), message.type === "steer" && "Steer", client !== "desktop" && client && `from ${client}`)));
  }

  /** @param {Block} block @param {number} index */
  #attachment(block, index) {
    const source = block.type === "image" && block.payload && `payload/${this.#task}/${block.payload.hash}`;
    return h("figure", this.#excluded.has(index) ? "excluded" : "",
      source ? h("img", { src: source, alt: block.name ?? "Attached image", loading: "lazy" }) : h("span", "chip", icon("read"), block.name ?? block.uri),
      h("span", "actions", this.#excluder(index, "attachment")));
  }

  #exclusion() {
    const [ofAttachment] = this.#excluded.values();
    return this.#excluded.get(0) ?? (ofAttachment && `Attachment: ${ofAttachment}`);
  }

  #exclusionNote() {
    const text = this.#exclusion();
    return text && h("p", "aside", icon("hide"), text);
  }

  /** @param {number} block @param {string} noun */
  #excluder(block, noun) {
    if (!this.#current || device.limited) return false;
    const excluded = !this.#excluded.has(block);
    const el = iconButton("hide", excluded ? `Exclude ${noun} from context` : `Put ${noun} back in context`,
      () => post("call/task.exclude", { task: this.#task, row: this.row.id, block, excluded }));
    el.dataset.block = String(block);
    return el;
  }

  /** @param {NonNullable<Row["end"]>} end */
  #end(end) {
    const by = end.by?.client;
    return h("div", end.outcome,
      end.error && h("p", "problem", sentence(end.error)),
      h("div", "byline",
        dotted(outcomes[end.outcome] ?? end.outcome, reasons[end.reason ?? ""], by !== "desktop" && by !== "host" && by && `by ${by}`, duration(end.started, end.last_alive ?? this.row.time), usage(end.usage)),
        !device.limited && h("span", "actions", iconButton("branch", "Fork from here", () => fork(this.#task, this.row.id)))));
  }
}

/** @param {{trouble?: string}} tool */
export const troubleBadge = ({ trouble }) => trouble && h("span", `badge ${trouble === "failed" ? "bad" : "warn"}`, capitalized(trouble));

/** @param {event.CheckResult | undefined} check */
export const checkBadge = (check) => check && h("span", `badge ${check === "failed" ? "bad" : "good"}`, `Check ${check}`);

/** @param {event.Work} work */
export const workStat = (work) => h("span", "line", count(work.files, "file"), diffStat([work]));

/** @param {projections.Argument[]} [inputs] */
export function argumentList(inputs = []) {
  const lines = inputs.map(({ name, value }) => h("div", "", h("span", "muted", `${name}: `), value));
  return lines.length > 0 && h("div", { class: "input", tabindex: 0 }, ...lines);
}

/** @param {Question} question @param {boolean} underItsCall the row above says what was asked */
function answered({ text, answer, choices }, underItsCall) {
  const chosen = choices?.find((choice) => choice.id === answer?.choice)?.label;
  const said = answer && (chosen ?? (answer.declined ? "Declined" : Object.values(answer.values ?? {}).join(", ")));
  return h("p", "aside", icon("shield"), sentence(dotted(!(underItsCall && chosen) && text, said ?? "No longer asked", answer?.reason && `“${answer.reason}”`, answer && `answered in ${answer.by.client}`)));
}

/** @param {string} text */
export async function copy(text) {
  await navigator.clipboard.writeText(text);
  toast("Copied.");
}

/** @param {string} task @param {number} [at] */
export async function fork(task, at) {
  location.hash = `#/task/${(await admit("call/task.fork", { task, at })).task}`;
}
