// Asking before an action, with a preview of what it would do.

import { codeOf, newReceipt } from "./api.js";
import { ask } from "./dialog.js";
import { fill, h, reason, sentence } from "./dom.js";

/** How many items a list shows before it counts the rest. */
const listed = 50;

/** @param {Child[]} items */
export function listing(items) {
  const rest = items.length - listed;
  return items.length > 0 && h("ul", { class: "listing", tabindex: 0 }, ...items.slice(0, listed).map((item) => h("li", "", item)), rest > 0 && h("li", "muted", `and ${rest} more`));
}

/**
 * Opens the dialog. The preview is made again when a field changes, unless the field has data-quiet,
 * and when the action is refused because the files have changed.
 * @template P
 * @param {object} steps
 * @param {string} steps.title @param {string} steps.verb @param {string} [steps.style] of the button
 * @param {(summary: HTMLElement) => Child[]} [steps.layout] puts fields around the preview
 * @param {() => Promise<P>} steps.preview
 * @param {(preview: P) => {children: Child[], possible: boolean, verb?: string}} steps.describe
 * @param {(preview: P, receipt: string) => Promise<unknown>} steps.act
 */
export async function confirmPreviewed({ title, verb, style = "danger", layout = (summary) => [summary], preview, describe, act }) {
  /** @type {P | undefined} */
  let shown;
  let [receipt, asked] = ["", 0];
  const summary = h("div", { class: "fields", "aria-live": "polite" });
  const el = ask(title, verb, async () => {
    try {
      if (shown) await act(shown, receipt);
    } catch (error) {
      if (codeOf(error) === "conflict") await look();
      throw error;
    }
  }, layout(summary), style);
  const submit = /** @type {HTMLButtonElement} */ (el.querySelector(`button.${style}`));

  async function look() {
    const mine = ++asked;
    submit.disabled = true;
    try {
      const next = await preview();
      if (mine !== asked) return;
      [shown, receipt] = [next, newReceipt()];
      const description = describe(next);
      fill(summary, ...description.children);
      submit.textContent = description.verb ?? verb;
      submit.disabled = !description.possible;
    } catch (error) {
      if (mine !== asked) return;
      shown = undefined;
      fill(summary, h("p", "problem", sentence(reason(error))));
    }
  }
  el.addEventListener("input", ({ target }) => target instanceof HTMLElement && !target.dataset.quiet && void look());
  await look();
}
