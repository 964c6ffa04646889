// The engine, model, reasoning and mode.

import { codeOf, post } from "./api.js";
import { attempt, fill, h, icon, Kept, newest } from "./dom.js";

/** The setting's field in Options. @type {Record<string, "engine" | "model" | "mode" | "reasoning">} */
const fields = { engine: "engine", model: "model", mode: "mode", thought_level: "reasoning" };

/** @type {Record<string, import("./dom.js").Icon>} */
const icons = { engine: "execute", mode: "shield", thought_level: "think" };

export class Pickers {
  el = h("div", "pickers");
  /** @type {Settings} */ settings = { settings: [] };
  #kept = new Kept();
  #refreshed = new Set();
  #hooks;

  /**
   * @param {{subject: () => {task?: string, options?: Options}, choose: (change: Options) => unknown,
   *   loaded?: () => void, shows?: (setting: Setting) => boolean}} hooks
   */
  constructor(hooks) {
    this.#hooks = hooks;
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
    this.settings = settings;
    this.#kept.begin();
    const shown = settings.settings.filter((setting) => setting.values?.length && (this.#hooks.shows?.(setting) ?? true))
      .toSorted((a, b) => Number(a.id === "mode") - Number(b.id === "mode"));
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
      const field = fields[id];
      await attempt(() => this.#hooks.choose(field ? { [field]: select.value } : { agent: { [id.replace("agent:", "")]: select.value } }));
      this.load(false);
    });
    return select;
  }
}

/** Options with a change. What belongs to one engine does not follow to another. @param {Options} options @param {Options} change @returns {Options} */
export const changed = (options, change) =>
  change.engine ? { mode: options.mode, ...change } : { ...options, ...change, agent: { ...options.agent, ...change.agent } };
