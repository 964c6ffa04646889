// The engine, model, reasoning and mode.

import { codeOf, post } from "./api.js";
import { attempt, fill, h, icon, Kept, newest } from "./dom.js";

/** The setting's field in Options. @type {Record<string, "engine" | "model" | "mode" | "reasoning">} */
const fields = { engine: "engine", model: "model", mode: "mode", thought_level: "reasoning" };

/** @type {Record<string, import("./dom.js").Icon>} */
const icons = { engine: "execute", mode: "shield", thought_level: "think" };

/** The settings that come after all others, in this order. */
const lastShown = ["mode", "unattended"];

const events = new EventTarget();

/** Has every picker ask the host again, as after a login. */
export const reloadPickers = () => events.dispatchEvent(new Event("reload"));

export class Pickers {
  el = h("div", "pickers");
  /** @type {Settings} */ settings = { settings: [] };
  /** The choices that are shown but that the host has not confirmed. A message carries them, so it runs as shown. @type {Options} */
  pending = {};
  #choosing = 0;
  #kept = new Kept();
  #refreshed = new Set();
  #hooks;

  /**
   * @param {{subject: () => {task?: string, options?: Options}, choose: (change: Options) => unknown,
   *   loaded?: () => void, shows?: (setting: Setting) => boolean}} hooks
   * @param {AbortSignal} signal
   */
  constructor(hooks, signal) {
    this.#hooks = hooks;
    events.addEventListener("reload", () => this.load(true), { signal });
    // The person may have been away to install an agent or to log in.
    addEventListener("focus", () => this.load(Boolean(this.settings.problem)), { signal });
  }

  /** Shows the cached lists at once, and asks the providers the first time for each engine. */
  load = newest(async (/** @type {boolean} */ refresh) => {
    const subject = this.#hooks.subject();
    try {
      this.#show(await post("call/task.settings", subject));
    } catch (error) {
      if (codeOf(error) === "deleted") return; // the conversation says so
      throw error;
    }
    if (!refresh && this.#refreshed.has(subject.options?.engine)) return;
    this.#refreshed.add(subject.options?.engine);
    // A provider that hangs must not hold up the next choice.
    post("call/task.settings", { ...subject, refresh: true }).then(() => this.load(false), () => {});
  });

  /** @param {string} id */
  current(id) {
    return this.settings.settings?.find((setting) => setting.id === id)?.current ?? "";
  }

  /** @param {Settings} settings */
  #show(settings) {
    if (this.#choosing > 0) return; // These settings would undo the choice on the screen. Another load follows.
    this.settings = settings;
    this.#kept.begin();
    const shown = settings.settings.filter((setting) => setting.values?.length && (this.#hooks.shows?.(setting) ?? true))
      .toSorted((a, b) => lastShown.indexOf(a.id) - lastShown.indexOf(b.id));
    fill(this.el, ...shown.map((setting) => {
      const picker = this.#kept.get([setting.id, setting.values], () => h("label", "picker", icon(icons[setting.id] ?? "other"), this.#select(setting)));
      Object.assign(picker.lastChild ?? {}, { value: setting.current });
      return picker;
    }));
    this.#hooks.loaded?.();
  }

  /** @param {Setting} setting */
  #select({ id, name, values }) {
    const select = h("select", { "aria-label": name, title: name },
      ...values.map((choice) => h("option", { value: choice.value, title: choice.description }, id === "thought_level" ? `Reasoning: ${choice.name}` : choice.name || choice.value)));
    select.addEventListener("change", async () => {
      const change = changeOf(id, select.value);
      this.pending = changed(this.pending, change);
      this.#choosing++;
      await attempt(() => this.#hooks.choose(change));
      this.#choosing--;
      if (this.#choosing === 0) this.pending = {};
      this.load(false);
    });
    return select;
  }
}

/** The command that says whether a new task's work is done. */
export function checkField() {
  const input = h("input", { class: "mono", placeholder: "A command that must pass, such as make test (optional)", spellcheck: "false" });
  return {
    el: h("label", "line muted check", icon("check"), "Check", input),
    /** @returns {Options} */
    options: () => (input.value.trim() ? { check: input.value.trim() } : {}),
  };
}

/** The options that give a setting a value. @param {string} id @param {string} value @returns {Options} */
function changeOf(id, value) {
  if (id === "unattended") return { unattended: value === "true" };
  const field = fields[id];
  return field ? { [field]: value } : { agent: { [id.replace("agent:", "")]: value } };
}

/** Options with a change. A change of engine keeps only the options that are not specific to an engine. @param {Options} options @param {Options} change @returns {Options} */
const changed = (options, change) =>
  change.engine ? { mode: options.mode, unattended: options.unattended, ...change } : { ...options, ...change, agent: { ...options.agent, ...change.agent } };

/** The options of a task that is yet to start. Each engine keeps its own while another is picked. @typedef {{options: Options, engines: Record<string, Options>}} Choices */

/** @param {Choices} choices @param {string} engine the one that was shown @param {Options} change @returns {Choices} */
export function chosen({ options, engines }, engine, change) {
  if (!change.engine) return { options: changed(options, change), engines };
  const remembered = { ...engines, [engine]: options };
  return { options: { ...remembered[change.engine], mode: options.mode, unattended: options.unattended, ...change }, engines: remembered };
}
