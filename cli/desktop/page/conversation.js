// One task, live: its transcript, its tray and, where there is room, its composer.

import { Feed, post } from "./api.js";
import { Composer } from "./composer.js";
import { device } from "./device.js";
import { attempt, fill, h } from "./dom.js";
import { blank, DraftStore } from "./drafts.js";
import { amount, dotted, duration, span, usage } from "./format.js";
import { Pickers } from "./pickers.js";
import { steadily } from "./steady.js";
import { Transcript } from "./transcript.js";
import { Tray } from "./tray.js";

/**
 * @param {string} task
 * @param {{label?: string, compose?: boolean, reveal?: number, changed?: (state: State) => void}} options
 * @param {AbortSignal} signal
 */
export function conversation(task, { label = "Conversation", compose = true, reveal, changed }, signal) {
  /** @type {State | undefined} */ let state;
  let cursor = "";
  const stop = () => state?.run && post("call/task.cancel", { task, message: state.run.message.id });
  const transcript = new Transcript(task, label, signal);
  const pickers = new Pickers({ subject: () => ({ task }), choose: (options) => post("call/task.change", { task, options }) }, signal);
  const meter = h("span", "meter");
  const composer = compose ? new Composer({
    key: task, task, stop, place: () => ({ task }), placeholder: device.limited ? "Reply" : "Reply, or ! to run a command", controls: [pickers.el, meter],
    request: (message) => ({ task, ...message, options: pickers.pending }), sent: () => transcript.pin(),
  }, signal) : undefined;
  const tray = new Tray();
  const status = h("span", { role: "status" });
  const elapsed = h("span", "when");
  const spinner = h("span", "spinner");
  const dock = h("div", "dock", tray.el, composer?.el);
  const el = h("div", "conversation", transcript.el, dock);
  el.addEventListener("rewound", (event) => event instanceof CustomEvent && composer?.take(event.detail));

  function tick() {
    const run = state?.run;
    const wait = Date.parse(run?.retry_at ?? "") - Date.now();
    elapsed.textContent = run ? dotted(duration(run.started), wait > 0 && `the provider refused; retrying in ${span(wait + 999, false)}`) : "";
  }

  const timer = setInterval(() => state?.run && tick(), 1000);
  signal.addEventListener("abort", () => clearInterval(timer));

  /** @param {State} next */
  function show(next) {
    const choices = (/** @type {State | undefined} */ of) => JSON.stringify(of && [of.options, of.settings]);
    if (composer && choices(next) !== choices(state)) pickers.load(false);
    state = next;
    steadily(dock, () => {
      dock.classList.toggle("asking", Boolean(next.questions));
      tray.show(next);
      composer?.show(next);
    });
    const doing = next.questions ? "Waiting for you" : next.run ? "Working" : "";
    if (status.textContent !== doing) status.textContent = doing;
    fill(transcript.foot, next.run && !next.questions && spinner, status, elapsed);
    tick();
    showMeter(meter, next);
    changed?.(next);
  }

  Feed.follow(() => `task/${task}?from=${cursor}`, (/** @type {TaskFrame} */ frame) => {
    if (frame.end?.code === "deleted") DraftStore.of(task).set(blank());
    if (frame.end) return fill(el, h("div", "empty", h("h2", "", "This task cannot be shown"), h("p", "", frame.end.message)));
    const first = !state;
    cursor = frame.cursor ?? cursor;
    transcript.apply(frame, () => frame.state && show(frame.state));
    if (first && state && reveal) void attempt(() => transcript.reveal(reveal));
  }, signal);
  return { el, stop, transcript, focus: () => composer?.focus() };
}

/** How full the context is, and what the task has used. @param {HTMLElement} el @param {State} state */
function showMeter(el, { window: { used, size, cost, currency } = { used: 0 }, usage: total }) {
  el.title = dotted(used > 0 && `Context: ${amount(used)}${size ? ` of ${amount(size)}` : ""} tokens`, usage(total));
  fill(el, Boolean(size) && h("meter", { value: used, max: size, "aria-label": "Context used" }),
    dotted(used > 0 && (size ? `${Math.round((100 * used) / size)}%` : `${amount(used)} tokens`), cost ? `${cost.toFixed(2)} ${currency ?? ""}` : usage({ cost: total?.cost })));
}
