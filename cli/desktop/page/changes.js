// Changes to files.

import { h } from "./dom.js";
import { count } from "./format.js";
import { shortPath } from "./home.js";
import { parse } from "./markup.js";

/** @param {{added: number, removed: number}[]} files */
export function diffStat(files) {
  const sum = (/** @type {"added" | "removed"} */ side) => files.reduce((total, file) => total + file[side], 0);
  return h("span", "stat", h("span", "good", `+${sum("added")}`), h("span", "bad", `−${sum("removed")}`));
}

/** What kind of change a file had, and any doubt that it is the task's. @param {FileDiff & Partial<desktop.ChangedFile>} file */
const fileLabels = ({ labels = [], doubt }) => [...labels.map((label) => h("span", "badge", label)), doubt && h("span", "badge warn", doubt)];

/** @param {FileDiff} file @param {boolean} named */
export function fileDiff(file, named) {
  const lines = h("div", { class: "diff", tabindex: 0, role: "group", "aria-label": `Changes to ${file.path}` }, parse(file.html));
  return named ? foldedFile(file, lines) : lines;
}

/** A file's lines under its name. A long diff starts folded. @param {FileDiff} file @param {HTMLElement} lines */
export const foldedFile = (file, lines) => h("details", { class: "file", open: file.added + file.removed < 500 },
  h("summary", "", h("span", "name mono", shortPath(file.path)), ...fileLabels(file), diffStat([file])), lines);

/** @param {FileDiff[]} files */
export const changeSummary = (files) => (files.length ? [`${count(files.length, "file")} changed`, diffStat(files)] : ["No files changed"]);
