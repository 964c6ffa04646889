// Undoing changes to files, after showing what that would do.

import { codeOf, newReceipt, post } from "./api.js";
import { ask } from "./dialog.js";
import { fill, h, reason, sentence } from "./dom.js";
import { count } from "./format.js";

/** How many names a list shows before it counts the rest. */
const listed = 50;

/** @param {Child[]} items */
function list(items) {
  const rest = items.length - listed;
  return items.length > 0 && h("ul", { class: "listing", tabindex: 0 }, ...items.slice(0, listed).map((item) => h("li", "", item)), rest > 0 && h("li", "muted", `and ${rest} more`));
}

/** The files that a revert puts back or removes. @param {wire.RevertedFile[]} files */
export const revertedFiles = (files) => list(files.map(({ name, removed, doubt }) =>
  h("span", "", removed ? "Remove " : "Restore ", h("span", "mono", name), doubt && h("span", "warn", ` (${doubt})`))));

/** What a diff does not show, or a revert does not undo. @param {Pick<wire.RevertResult, "left" | "notes" | "unrecorded">} gaps */
export const leftOut = ({ left = [], notes = [], unrecorded = [] }) => list([
  ...notes.map((note) => sentence(note)),
  ...left.map(({ name, why }) => h("span", "", h("span", "mono", name), ` is left out: ${why}`)),
  ...unrecorded.map(({ title }) => h("span", "", "Whatever ", h("span", "mono", title), " changed was not recorded")),
]);

/**
 * Asks before an undoing, and shows a preview of it. Where files have changed since, it offers to overwrite them.
 * @template {{plan?: string}} P
 * @param {object} steps
 * @param {string} steps.title @param {string} steps.verb @param {HTMLElement} [steps.choices] whose change asks for a new preview
 * @param {(force: boolean) => Promise<P>} steps.preview
 * @param {(preview: P) => Child[]} steps.describe
 * @param {(preview: P) => boolean} steps.matters whether there is anything to do
 * @param {(force: boolean, preview: P, receipt: string) => Promise<unknown>} steps.act
 */
export async function confirmUndoing({ title, verb, choices, preview, describe, matters, act }) {
  /** @type {P | undefined} */ let shown;
  let [receipt, asked] = ["", 0];
  const force = h("input", { type: "checkbox", onchange: () => look() });
  const forcing = h("label", { class: "line", hidden: true }, force, "Overwrite what has changed since. This can be undone too.");
  const summary = h("div", { class: "fields", "aria-live": "polite" });
  const el = ask(title, verb, async () => {
    try {
      if (shown) await act(force.checked, shown, receipt);
    } catch (error) {
      if (codeOf(error) === "conflict") await look();
      throw error;
    }
  }, [choices, summary, forcing], "danger");
  const submit = /** @type {HTMLButtonElement} */ (el.querySelector("button.danger"));

  async function look() {
    const mine = ++asked;
    submit.disabled = true;
    try {
      const next = await preview(force.checked);
      if (mine !== asked) return;
      [shown, receipt] = [next, newReceipt()];
      fill(summary, ...describe(next));
      submit.disabled = !matters(next);
    } catch (error) {
      if (mine !== asked) return;
      shown = undefined;
      fill(summary, h("p", "problem", sentence(reason(error))));
      if (codeOf(error) === "conflict") forcing.hidden = false;
    }
  }
  choices?.addEventListener("change", look);
  await look();
}

/**
 * @param {string} title @param {Partial<wire.RevertRequest>} request
 * @param {(result: wire.RevertResult) => unknown} done
 */
export const revert = (title, request, done) => confirmUndoing({
  title,
  verb: "Revert",
  preview: (force) => post("call/task.revert", { ...request, force, dry_run: true }),
  describe: (plan) => [h("p", "", plan.files.length ? `This changes ${count(plan.files.length, "file")}.` : "There is nothing to revert."), revertedFiles(plan.files), leftOut(plan)],
  matters: (plan) => plan.files.length > 0,
  act: async (force, { plan }, receipt) => done(await post("call/task.revert", { ...request, force, plan, receipt })),
});
