// What is shown between the transcript and the composer: questions, trouble, the queue and the plan.

import { admit, post } from "./api.js";
import { device } from "./device.js";
import { ask, field } from "./dialog.js";
import { button, fill, h, icon, iconButton, Kept, toast } from "./dom.js";
import { count, isAgent } from "./format.js";
import { questionCards } from "./question.js";
import { troubleBadge } from "./rows.js";
import { agentLogin } from "./sessions.js";
import { providerLogin } from "./setup.js";

export class Tray {
  el = h("div", "tray");
  #kept = new Kept();
  #plan = h("details", "card plan");
  #planSummary = h("summary");

  /** @param {State} state */
  show(state) {
    const { run, last, queue, plan } = state;
    const trouble = !run && ["failed", "interrupted"].includes(last?.end?.outcome ?? "") && last;
    this.#kept.begin();
    fill(this.el,
      ...questionCards(state, this.#kept),
      plan && (run || plan.some((entry) => entry.status !== "completed")) && this.#showPlan(plan),
      queue && this.#kept.get([queue, Boolean(run)], () => this.#queue(state, queue)),
      trouble && this.#kept.get(trouble.message.id, () => recovery(state, trouble)));
  }

  /** @param {NonNullable<State["plan"]>} plan */
  #showPlan(plan) {
    const done = plan.filter((entry) => entry.status === "completed");
    const now = plan.find((entry) => entry.status === "in_progress") ?? plan.find((entry) => entry.status !== "completed");
    fill(this.#planSummary, h("span", "heading", "Plan"), h("span", "name", now?.text), h("span", "when", `${done.length} of ${plan.length}`));
    fill(this.#plan, this.#planSummary, h("ol", "", ...plan.map(({ text, status }) =>
      h("li", `line ${status}`, h("span", { class: "mark", role: "img", "aria-label": status.replace("_", " ") }, status === "completed" && icon("check")), text))));
    return this.#plan;
  }

  /** @param {State} state @param {desktop.QueuedView[]} queue */
  #queue({ task }, queue) {
    const withdraw = async (/** @type {desktop.QueuedView} */ message) => {
      const { effect } = await post("call/task.cancel", { task, message: message.id, if_queued: true });
      if (effect !== "withdrawn") toast("That message has left the queue already.");
    };
    const held = queue.filter((message) => message.held).length;
    const waiting = queue.length - held;
    const heading = held && waiting ? `${count(held, "message")} held, ${waiting} queued` : `${count(queue.length, "message")} ${held ? "held" : "queued"}`;
    return h("section", { class: "card queue", role: "group", "aria-label": "Queue" },
      h("div", "line", h("span", "heading name", heading),
        held > 0 && !device.limited && button("small", () => post("call/queue.continue", { task }), "Continue queue")),
      h("ol", "", ...queue.map((message) => h("li", "line",
        held > 0 && (message.held ? h("span", "badge warn", "Held") : h("span", "badge", "Queued")),
        message.type === "steer" && h("span", "badge", "Steer"),
        h("span", "name", message.typed || "Attachment"),
        !message.retry && !device.limited && iconButton("edit", "Edit queued message", () => edit(task, message)),
        iconButton("close", "Remove queued message", () => withdraw(message))))));
  }
}

/** Edits a message where it stands in the queue. The dialog keeps the text until the host has it. @param {string} task @param {desktop.QueuedView} message */
function edit(task, { id, type, text }) {
  const box = h("textarea", { rows: 6, class: type === "shell" && "mono" }, text);
  const label = { shell: "Command", compact: "What to keep", prompt: "Text", steer: "Text" }[type];
  ask("Edit queued message", "Save", () => post("call/queue.edit", { task, message: id, text: box.value }), [field(label, box)]);
}

/** Offers ways to go on after a run that failed or was cut short. @param {State} state @param {Run} run */
function recovery({ task, folder }, { end, options, message, unfinished }) {
  const retry = () => admit("call/task.retry", { task });
  const login = async () => {
    if (await (isAgent(options.engine) ? agentLogin(options.engine ?? "", folder) : providerLogin(options.model?.split("/")[0]))) await retry();
  };
  const needsLogin = end?.reason === "auth_required";
  const interrupted = end?.outcome === "interrupted";
  const resume = () => admit("task.send", { task, typed: "Continue from where you were interrupted." });
  return h("section", { class: "card", role: "group", "aria-label": "Unfinished run" },
    h("div", "line wrap",
      h("span", "line heading name", icon("warning"), needsLogin ? "A login is needed" : interrupted ? "This run was interrupted. Nothing was run again." : "This run failed"),
      needsLogin && button("small primary", login, "Log in and retry"),
      interrupted && message.type !== "shell" ? button("small primary", resume, "Continue") : button("small", retry, "Retry")),
    unfinished && h("ul", "", ...unfinished.map((tool) => h("li", "line", h("span", "name mono", tool.title), troubleBadge(tool)))));
}
