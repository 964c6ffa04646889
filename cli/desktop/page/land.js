// Landing and discarding the work in a task's worktree.

import { admit, post } from "./api.js";
import { device } from "./device.js";
import { field } from "./dialog.js";
import { button, h, sentence, toast } from "./dom.js";
import { count } from "./format.js";
import { confirmPreviewed, listing } from "./preview.js";

/** @param {Work} work */
const describeWork = ({ files, added, removed }) => (files ? `${count(files, "file")} (+${added} −${removed})` : "no changes");

/** @param {string} heading @param {string[]} [names] */
const fileList = (heading, names = []) => names.length > 0 && h("div", "", h("p", "", heading), listing(names.map((name) => h("code", "", name))));

/** @param {Landing} landing @param {string} heading */
const describeFiles = (landing, heading) => [
  fileList(heading, landing.files.map((file) => file.name)) || h("p", "", "The worktree has no changes."),
  fileList("These ignored files are removed with the worktree:", landing.left_behind),
];

/** Says what was done, and offers to take it back. @param {string} task @param {string} text */
function offerUndo(task, text) {
  const undo = button("", async () => {
    await admit("call/task.restore", { task });
    undo.replaceWith("Undone.");
  }, "Undo");
  toast(h("span", "", text), !device.limited && undo);
}

/** Asks how to land a task's work, and lands it. @param {string} task @param {boolean} [keep] discard the other lanes of its comparison too */
export function land(task, keep = false) {
  const how = h("select", "", h("option", { value: "files" }, "Uncommitted changes"), h("option", { value: "commit" }, "One commit"), h("option", { value: "branch" }, "A new branch"));
  const branch = h("input", { spellcheck: "false" });
  const message = h("input", { placeholder: "The task's title", "data-quiet": "yes" });
  const branchField = field("Branch", branch);
  const messageField = field("Commit message", message);
  const showFields = () => {
    branchField.hidden = how.value !== "branch";
    messageField.hidden = how.value === "files";
  };
  how.addEventListener("input", showFields);
  showFields();
  const options = () => ({ commit: how.value === "commit", branch: branchField.hidden ? "" : branch.value.trim() });
  return confirmPreviewed({
    title: keep ? "Keep this lane" : "Land the work", verb: keep ? "Keep" : "Land", style: "primary",
    layout: (summary) => [summary, field("Land as", how), branchField, messageField],
    preview: () => post("call/task.preview_landing", { task, ...options() }),
    describe(landing) {
      const conflicts = branchField.hidden && fileList("These files conflict with the checkout. The agent can settle that in its worktree:", landing.conflicts);
      return {
        children: [
          ...describeFiles(landing, `${describeWork(landing.work)} for ${landing.checkout}:`), conflicts,
          keep && !conflicts && h("p", "", "The other lanes are then stopped and discarded."),
          landing.check === "failed" && h("p", "bad", "The task's check failed."),
          landing.problem && h("p", "bad", sentence(landing.problem)),
        ],
        verb: conflicts ? "Ask the agent to resolve" : undefined,
        possible: !landing.problem && (branchField.hidden === true || options().branch !== ""),
      };
    },
    async act({ version, work, conflicts }) {
      const resolve = Boolean(conflicts?.length);
      const request = { task, version, resolve, ...options(), message: messageField.hidden ? "" : message.value.trim() };
      await admit(keep && !resolve ? "call/comparison.keep" : "call/task.land", request);
      if (!resolve) offerUndo(task, `Landed ${describeWork(work)}.`);
    },
  });
}

/** Asks whether to discard a task's worktree, and does. @param {string} task */
export const discard = (task) => confirmPreviewed({
  title: "Discard the work", verb: "Discard",
  preview: () => post("call/task.preview_landing", { task }),
  describe: (landing) => ({
    children: [...describeFiles(landing, `The worktree and its branch are removed, with ${describeWork(landing.work)}:`), h("p", "muted", "The task and its changes stay in the log.")],
    possible: true,
  }),
  async act({ version, work }) {
    await admit("call/task.discard", { task, version });
    offerUndo(task, `Discarded ${describeWork(work)}.`);
  },
});
