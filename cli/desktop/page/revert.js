// Undoing changes to files, after showing what that would do.

import { codeOf, post } from "./api.js";
import { h, sentence } from "./dom.js";
import { count } from "./format.js";
import { confirmPreviewed, listing } from "./preview.js";

/** The files that a revert puts back or removes. @param {wire.RevertedFile[]} files */
export const revertedFiles = (files) => listing(files.map(({ name, removed, doubt }) =>
  h("span", "", removed ? "Remove " : "Restore ", h("span", "mono", name), doubt && h("span", "warn", ` (${doubt})`))));

/** What a diff does not show, or a revert does not undo. @param {Pick<wire.RevertResult, "left" | "notes" | "unrecorded">} gaps */
export const leftOut = ({ left = [], notes = [], unrecorded = [] }) => listing([
  ...notes.map((note) => sentence(note)),
  ...left.map(({ name, why }) => h("span", "", h("span", "mono", name), ` is left out: ${why}`)),
  ...unrecorded.map(({ title }) => h("span", "", "Whatever ", h("span", "mono", title), " changed was not recorded")),
]);

/**
 * Asks before a revert or a rewind. Where files have changed since, it offers to overwrite them.
 * @template P
 * @param {object} steps
 * @param {string} steps.title @param {string} steps.verb @param {HTMLElement} [steps.choices] shown above the preview
 * @param {(force: boolean) => Promise<P>} steps.preview
 * @param {(preview: P) => {children: Child[], possible: boolean}} steps.describe
 * @param {(force: boolean, preview: P, receipt: string) => Promise<unknown>} steps.act
 */
export function confirmUndoing({ title, verb, choices, preview, describe, act }) {
  const force = h("input", { type: "checkbox" });
  const forcing = h("label", { class: "line", hidden: true }, force, "Overwrite what has changed since. This can be undone too.");
  return confirmPreviewed({
    title, verb, describe,
    layout: (summary) => [choices, summary, forcing],
    preview: () => preview(force.checked).catch((error) => {
      if (codeOf(error) === "conflict") forcing.hidden = false;
      throw error;
    }),
    act: (shown, receipt) => act(force.checked, shown, receipt),
  });
}

/**
 * @param {string} title @param {Partial<wire.RevertRequest>} request
 * @param {(result: wire.RevertResult) => unknown} done
 */
export const revert = (title, request, done) => confirmUndoing({
  title,
  verb: "Revert",
  preview: (force) => post("call/task.revert", { ...request, force, dry_run: true }),
  describe: (plan) => ({
    children: [h("p", "", plan.files.length ? `This changes ${count(plan.files.length, "file")}.` : "There is nothing to revert."), revertedFiles(plan.files), leftOut(plan)],
    possible: plan.files.length > 0,
  }),
  act: async (force, { plan }, receipt) => done(await post("call/task.revert", { ...request, force, plan, receipt })),
});
