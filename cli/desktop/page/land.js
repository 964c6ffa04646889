// Landing and discarding the work in a task's worktree.

import { admit, codeOf, post } from "./api.js";
import { device } from "./device.js";
import { dialog, field, form, problem } from "./dialog.js";
import { button, fill, h, reason, sentence, toast } from "./dom.js";

/** How many names a list shows. */
const shown = 50;

/** Words the size of some work. @param {Work} work */
export const describeWork = ({ files, added, removed }) => (files ? `${files} ${files === 1 ? "file" : "files"} (+${added} −${removed})` : "no changes");

/** @param {string} heading @param {string[] | undefined} names */
function list(heading, names) {
  if (!names?.length) return undefined;
  const rest = names.length - shown;
  return h("div", "", h("p", "", heading),
    h("ul", "", ...names.slice(0, shown).map((name) => h("li", "", h("code", "", name))), rest > 0 && h("li", "", `and ${rest} more`)));
}

/** @param {Landing} landing @param {string} heading */
const describe = (landing, heading) => [
  list(heading, landing.files.map((file) => file.name)) ?? h("p", "", "The worktree has no changes."),
  list("These ignored files are removed with the worktree:", landing.left_behind),
];

/** Says what was done, and offers to take it back. @param {string} task @param {string} text */
function offerUndo(task, text) {
  const undo = button("", async () => {
    await admit("call/task.restore", { task });
    undo.replaceWith("Undone.");
  }, "Undo");
  toast(h("span", "", text), !device.limited && undo);
}

/**
 * Opens a dialog about a task's work, which shows the work again whenever it turns out to have changed.
 * @param {{task: string, title: string, style: string, fields?: HTMLElement[], options?: () => Partial<LandRequest>,
 *   draw: (landing: Landing) => {children: Child[], verb: string, disabled?: boolean},
 *   submit: (landing: Landing) => Promise<boolean>}} about submit says whether the worktree is gone
 * @returns {Promise<boolean>} whether the worktree is gone, once the dialog has closed
 */
async function confirmWork({ task, title, style, fields = [], options = () => ({}), draw, submit }) {
  const preview = () => {
    const { commit, branch } = options();
    return post("call/task.preview_landing", { task, commit, branch });
  };
  let landing = await preview();
  let gone = false;
  let latest = 0;
  const body = h("div");
  const failure = problem();
  const confirm = h("button", style);
  const show = () => {
    const { children, verb, disabled = false } = draw(landing);
    fill(body, ...children);
    Object.assign(confirm, { textContent: verb, disabled });
  };
  const refresh = async () => {
    const turn = ++latest;
    try {
      const next = await preview();
      if (turn !== latest) return;
      [landing, failure.textContent] = [next, ""];
      show();
    } catch (error) {
      failure.textContent = reason(error);
    }
  };
  const fieldset = form(async () => {
    try {
      gone = await submit(landing);
    } catch (error) {
      if (codeOf(error) === "conflict") await refresh();
      throw error;
    }
    el.close();
  }, body, ...fields, failure, h("div", "buttons", button("", () => el.close(), "Cancel"), confirm));
  fieldset.addEventListener("input", ({ target }) => target instanceof HTMLElement && !target.dataset.quiet && void refresh());
  show();
  const el = dialog(title, fieldset);
  await new Promise((resolve) => el.addEventListener("close", resolve));
  return gone;
}

/**
 * Asks how to land a task's work, and lands it.
 * @param {string} task @param {boolean} [keep] discard the other lanes of its comparison too
 * @returns {Promise<boolean>} whether it landed
 */
export function land(task, keep = false) {
  const how = h("select", "", h("option", { value: "files" }, "Uncommitted changes"), h("option", { value: "commit" }, "One commit"), h("option", { value: "branch" }, "A new branch"));
  const branch = h("input", { spellcheck: "false" });
  const message = h("input", { placeholder: "The task's title", "data-quiet": "yes" });
  const branchField = field("Branch", branch);
  const messageField = field("Commit message", message);
  const options = () => ({
    commit: how.value === "commit",
    branch: how.value === "branch" ? branch.value.trim() : "",
    message: how.value === "files" ? "" : message.value.trim(),
  });
  return confirmWork({
    task, title: keep ? "Keep this lane" : "Land the work", style: "primary", options,
    fields: [field("Land as", how), branchField, messageField],
    draw(landing) {
      branchField.hidden = how.value !== "branch";
      messageField.hidden = how.value === "files";
      const conflicts = branchField.hidden ? list("These files conflict with the checkout. The agent can settle that in its worktree:", landing.conflicts) : undefined;
      return {
        children: [
          ...describe(landing, `${describeWork(landing.work)} for ${landing.checkout}:`), conflicts,
          keep && !conflicts && h("p", "", "The other lanes are then stopped and discarded."),
          landing.check === "failed" && h("p", "bad", "The task's check failed."),
          landing.problem ? h("p", "bad", sentence(landing.problem)) : undefined,
        ],
        verb: conflicts ? "Ask the agent to resolve" : keep ? "Keep" : "Land",
        disabled: Boolean(landing.problem) || (!branchField.hidden && !options().branch),
      };
    },
    async submit({ version, work, conflicts }) {
      const resolve = Boolean(conflicts?.length);
      await admit(keep && !resolve ? "call/comparison.keep" : "call/task.land", { task, version, resolve, ...options() });
      if (!resolve) offerUndo(task, `Landed ${describeWork(work)}.`);
      return !resolve;
    },
  });
}

/** Asks whether to discard a task's worktree, and does. @param {string} task @returns {Promise<boolean>} whether it did */
export function discard(task) {
  return confirmWork({
    task, title: "Discard the work", style: "danger",
    draw: (landing) => ({
      children: [...describe(landing, `The worktree and its branch are removed, with ${describeWork(landing.work)}:`), h("p", "muted", "The task and its changes stay in the log.")],
      verb: "Discard",
    }),
    async submit({ version, work }) {
      await admit("call/task.discard", { task, version });
      offerUndo(task, `Discarded ${describeWork(work)}.`);
      return true;
    },
  });
}
