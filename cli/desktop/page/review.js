// The Changes dialog: a task's diff, to be read, commented on and reverted.

import { admit, post } from "./api.js";
import { canBlame, showBlame } from "./blame.js";
import { changeSummary, fileDiff, foldedFile } from "./changes.js";
import { commentCard, Comments, commentStore } from "./comments.js";
import { device } from "./device.js";
import { dialog, problem } from "./dialog.js";
import { button, fill, h, reason } from "./dom.js";
import { count, dotted } from "./format.js";
import { leftOut, revert } from "./revert.js";

/** @param {string} task */
export async function showChanges(task) {
  const changes = new Changes(task);
  await changes.load();
  changes.open();
}

class Changes {
  #task;
  #store;
  /** @type {desktop.ChangesView} */ #diff = { files: [] };
  /** @type {desktop.Review} */ #review = { comments: [], seen: {} };
  /** @type {(() => void)[]} each draws one file's part of the review */ #painters = [];
  /** @type {HTMLDialogElement | undefined} */ #dialog;
  #summary = h("p", "line muted");
  #runs = h("select", { "aria-label": "Show the changes of", onchange: () => this.#try(() => this.load()) });
  #revertAll = this.#button("small", () => this.#revert(this.#runs.value ? "Revert this run?" : "Revert all changes?", {}), "");
  #notice = h("div", { class: "line", role: "status" });
  #problem = problem();
  #files = h("div", "files");
  #adrift = h("div", "files");
  #progress = h("span", "muted name");
  #send = this.#button("primary", () => this.#sendComments(), "");

  /** @param {string} task */
  constructor(task) {
    this.#task = task;
    this.#store = commentStore(task, this.#save);
  }

  open() {
    this.#dialog = dialog("Changes", h("div", "line wrap", this.#summary, h("span", "spacer"), this.#runs, this.#revertAll),
      this.#notice, this.#files, this.#adrift, h("footer", "", this.#problem, h("div", "line", this.#progress, h("span", "spacer"), this.#send)));
    this.#dialog.classList.add("wide", "changes");
  }

  async load() {
    const [task, run] = [this.#task, this.#runs.value];
    const [diff, review] = await Promise.all([post("changes", { task, run }), post("review/change", { task })]);
    if (run !== this.#runs.value) return;
    [this.#diff, this.#review, this.#painters] = [diff, review, []];
    const runs = diff.runs ?? [];
    fill(this.#summary, ...changeSummary(diff.files));
    fill(this.#runs, h("option", { value: "" }, "All runs"), ...runs.map(({ run: value, text }) => h("option", { value }, text)));
    this.#runs.value = run;
    this.#runs.hidden = runs.length < 2;
    this.#revertAll.textContent = run ? "Revert this run" : "Revert all";
    this.#revertAll.hidden = !diff.files.length || device.limited;
    fill(this.#files, ...diff.files.map((file) => this.#file(file)), leftOut(diff));
    this.#paint();
  }

  /** @param {desktop.ChangedFile} file */
  #file(file) {
    const [path = ""] = file.paths;
    const lines = fileDiff(file, false);
    const comments = new Comments(lines, file.path, this.#store);
    const isSeen = () => this.#review.seen[path] === file.version;
    const seen = h("input", { type: "checkbox", "aria-label": `Seen ${file.path}` });
    const details = foldedFile(file, lines);
    details.open &&= !isSeen();
    seen.addEventListener("change", () => {
      details.open = !seen.checked;
      void this.#try(() => this.#save({ seen: { [path]: seen.checked ? file.version : "" } }));
    });
    this.#painters.push(() => {
      seen.checked = isSeen();
      comments.show(this.#review.comments.filter((comment) => comment.file === file.path));
    });
    Array.from(lines.querySelectorAll(".gap")).filter((gap) => gap.textContent.startsWith("@@ ") && !device.limited).forEach((header, i) => {
      header.append(this.#button("small quiet", () => this.#revertHunk(file, i + 1), "Revert hunk", `Revert hunk ${i + 1} of ${file.path}`));
    });
    const hasLines = file.added > 0 || (file.removed > 0 && !file.labels?.includes("deleted"));
    const el = h("div", "reviewed", details, h("div", "line tools", h("label", "line", seen, "Seen"),
      hasLines && canBlame(this.#task) && this.#button("small quiet", () => showBlame(this.#task, path), "Blame", `Blame ${file.path}`),
      !device.limited && this.#button("small quiet", () => this.#revert("Revert this file?", { paths: file.paths }), "Revert", `Revert ${file.path}`)));
    el.style.setProperty("--lines", String(details.open ? lines.childElementCount : 0)); // for its height while it is out of sight
    return el;
  }

  #paint() {
    for (const paint of this.#painters) paint();
    const { files } = this.#diff;
    const { comments, seen } = this.#review;
    fill(this.#adrift, ...comments.filter((comment) => !files.some((file) => file.path === comment.file)).map((comment) => commentCard(comment, this.#store, true)));
    const done = files.filter((file) => seen[file.paths[0] ?? ""] === file.version).length;
    this.#progress.textContent = dotted(files.length > 0 && `${done} of ${files.length} seen`, files.length > 0 && !comments.length && "Click a line's number to comment on it");
    this.#send.textContent = `Send ${count(comments.length, "comment")}`;
    this.#send.hidden = !comments.length;
  }

  /** @type {import("./comments.js").Save} */
  #save = async (change) => {
    this.#review = await post("review/change", { task: this.#task, ...change });
    this.#paint();
  };

  /** Fails if a comment is half written, since it would be left behind. */
  #requireNoDraft() {
    const unfinished = Array.from(this.#dialog?.querySelectorAll("textarea") ?? []).find((input) => input.value.trim());
    unfinished?.focus();
    if (unfinished) throw new Error("Add or cancel the comment that you are writing first.");
  }

  async #sendComments() {
    this.#requireNoDraft();
    try {
      await admit("review/send", { task: this.#task }, this.#review.comments.at(-1)?.id);
    } catch (error) {
      await this.#save({});
      throw error;
    }
    this.#dialog?.close();
  }

  /** Checks first that the diff is unchanged. A person's own edit in the worktree could have given this number to another hunk. @param {desktop.ChangedFile} file @param {number} hunk */
  async #revertHunk(file, hunk) {
    const paths = file.paths.slice(0, 1);
    const now = await post("changes", { task: this.#task, run: this.#runs.value, paths });
    if (now.files[0]?.version === file.version) return this.#revert("Revert this hunk?", { paths, hunk });
    await this.load();
    throw new Error(`${file.path} has changed. Look at it again before you revert a part of it.`);
  }

  /** @param {string} title @param {Partial<wire.RevertRequest>} which */
  #revert(title, which) {
    this.#requireNoDraft();
    const task = this.#task;
    // With `at`, the host refuses if the task has changed files since this diff was made.
    return revert(title, { task, run: this.#runs.value, at: this.#diff.revision, ...which }, async ({ revert: run, files }) => {
      const undo = () => revert("Undo the revert?", { task, run }, () => (fill(this.#notice), this.load()));
      fill(this.#notice, `Reverted ${count(files.length, "file")}.`, this.#button("small", undo, "Undo"));
      await this.load();
    });
  }

  /** A toast would lie behind the dialog, so a failure is shown in it. @param {() => unknown} action */
  async #try(action) {
    this.#problem.textContent = "";
    try {
      await action();
    } catch (error) {
      this.#problem.textContent = reason(error);
    }
  }

  /** @param {string} style @param {() => unknown} action @param {string} text @param {string} [label] */
  #button(style, action, text, label) {
    return Object.assign(button(style, () => this.#try(action), text), { ariaLabel: label ?? null });
  }
}
