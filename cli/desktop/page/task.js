// The view of one task.

import { post } from "./api.js";
import { canBlame, chooseBlame } from "./blame.js";
import { conversation } from "./conversation.js";
import { device } from "./device.js";
import { ask, dialog, field, menu } from "./dialog.js";
import { button, fill, h, icon } from "./dom.js";
import { blank, DraftStore } from "./drafts.js";
import { chooseFolder } from "./folder.js";
import { count, dayAndTime, dotted } from "./format.js";
import { home, machineOf, projectName, shortPath } from "./home.js";
import { discard, land } from "./land.js";
import { showChanges } from "./review.js";
import { undoRewind } from "./rewind.js";
import { checkBadge, copy, fork } from "./rows.js";
import { header } from "./sidebar.js";

/** @param {string} task @param {number} row a row to scroll to, or 0 @param {AbortSignal} signal */
export function taskView(task, row, signal) {
  /** @type {State | undefined} */ let state;
  const title = h("h1", "name", home.tasks.get(task)?.title ?? "Task");
  const place = h("span", "place");
  const landing = button("quiet", () => land(task), icon("check"), h("span", "label", "Land"));
  landing.hidden = true;
  const talk = conversation(task, {
    reveal: row,
    changed(next) {
      state = next;
      const { folder, worktree, parent, origin } = next;
      landing.hidden = Boolean(next.run) || !worktree || !next.work?.files;
      title.textContent = next.title ?? "New task";
      fill(place,
        h("span", { class: "chip", title: shortPath(folder) }, icon("folder"), h("span", "name", projectName(worktree?.repository ?? folder))),
        machineOf(task) && h("span", "chip", h("span", "name", machineOf(task))),
        worktree && h("span", "chip", icon("branch"), h("span", "name", worktree.branch)),
        origin && h("a", { class: "chip", href: `#/task/${origin}` }, "Fork of another task"),
        parent && h("a", { class: "chip", href: `#/task/${parent}` }, "Parent task"),
        checkBadge(next.check));
    },
  }, signal);
  const actions = menu("Task actions", () => [
    !device.limited && ["Rename", () => rename(task, state?.title ?? "")],
    !device.limited && ["Fork", () => fork(task)],
    !device.limited && Boolean(state?.rewound) && ["Undo the latest rewind", () => undoRewind(task)],
    Boolean(state?.comparison) && ["Open comparison", () => (location.hash = `#/compare/${task}`)],
    !device.limited && Boolean(state?.worktree && !state.worktree.pending) && ["Discard the worktree", () => discard(task)],
    !device.limited && ["Move to another folder", () => chooseFolder(state?.folder ?? "", ({ path }) => post("call/task.change", { task, folder: path }))],
    canBlame(task) && ["Blame a file", () => chooseBlame(task)],
    ["Export as Markdown", () => h("a", { href: `export/${task}.md`, download: true }).click()],
    ["Export as archive", () => h("a", { href: `export/${task}.jsonl`, download: true }).click()],
    ["Copy task id", () => copy(task)],
    !device.limited && ["Delete", () => state && remove(state)],
  ]);
  const el = h("div", "view", header(title, place, h("span", "spacer"), landing,
    button("quiet", () => showChanges(task), icon("diff"), h("span", "label", "Changes")),
    h("a", { class: "button quiet", href: `#/debug/${task}` }, icon("debug"), h("span", "label", "Debug")), actions), talk.el);
  return { el, focus: talk.focus };
}

/** @param {string} task @param {string} title */
function rename(task, title) {
  const input = h("input", { value: title, required: true });
  ask("Rename task", "Rename", () => post("call/task.change", { task, title: input.value.trim() }), [field("Title", input)]);
  input.select();
}

/** @param {State} state */
function remove({ task, title = "", origin, run, questions, updated, messages = 0, folder, worktree, created }) {
  const which = dotted(origin && "A fork of another task", projectName(worktree?.repository ?? folder), count(messages, "message"), `begun ${dayAndTime(created)}`);
  ask("Delete this task?", "Delete", async () => {
    /** @type {wire.SeenTask} */ const seen = { task, state: questions ? "waiting" : run ? "running" : "idle", messages, updated };
    const { kept, tasks = [], backups = [], worktrees = [] } = await post("call/task.delete_many", { tasks: [task], seen: [seen] });
    if (kept) throw new Error("The task has changed since this was opened, so it was kept. Look at it, and then delete it again.");
    DraftStore.of(task).set(blank());
    location.hash = "#/";
    const left = [...tasks.map((id) => `The task “${home.tasks.get(id)?.title ?? id}”`), ...backups.map((path) => `The backup ${path}`), ...worktrees.map((path) => `The worktree ${path}`)];
    if (left.length) dialog("Deleted", h("p", "", "These may still hold some of it:"), h("ul", "prose", ...left.map((what) => h("li", "", what))));
  }, [h("p", "words", `“${title}” and its whole history will be erased. This cannot be undone.`), h("p", "muted", which),
    run && h("p", "warn", "It is running now, and will be stopped.")], "danger");
}
