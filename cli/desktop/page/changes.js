// Changes to files.

import { post } from "./api.js";
import { dialog } from "./dialog.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { shortPath } from "./home.js";
import { parse } from "./markup.js";

/** @param {FileDiff[]} files */
export function diffStat(files) {
  const sum = (/** @type {"added" | "removed"} */ side) => files.reduce((total, file) => total + file[side], 0);
  return h("span", "stat", h("span", "good", `+${sum("added")}`), h("span", "bad", `−${sum("removed")}`));
}

/** @param {FileDiff} file @param {boolean} named */
export function fileDiff(file, named) {
  const lines = h("div", { class: "diff", tabindex: 0, role: "group", "aria-label": `Changes to ${file.path}` }, parse(file.html));
  if (!named) return lines;
  return h("details", { class: "file", open: file.added + file.removed < 500 },
    h("summary", "", h("span", "name mono", shortPath(file.path)), diffStat([file])), lines);
}

/** @param {FileDiff[]} files */
export const changeSummary = (files) => (files.length ? [`${count(files.length, "file")} changed`, diffStat(files)] : ["No files changed"]);

/** @param {string} task */
export async function showChanges(task) {
  const { files, unrecorded = 0 } = await post("changes", { task });
  dialog("Changes", h("p", "line muted", ...changeSummary(files)), ...files.map((file) => fileDiff(file, true)),
    unrecorded > 0 && h("small", "", `This leaves out whatever ${count(unrecorded, "other step")} changed: shell commands keep no record.`)).classList.add("wide");
}
