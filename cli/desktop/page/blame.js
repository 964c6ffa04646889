// Which task wrote each line of a file.

import { post } from "./api.js";
import { device } from "./device.js";
import { ask, dialog, field } from "./dialog.js";
import { fill, h, newest } from "./dom.js";
import { count, dayAndTime, dotted, engineName } from "./format.js";
import { machineOf, shortPath } from "./home.js";
import { parse } from "./markup.js";

/** The desktop reads the file itself, so it must be on this machine. @param {string} task */
export const canBlame = (task) => !device.limited && !machineOf(task);

/** @param {string} task @param {string} path absolute, or from the task's folder */
export async function showBlame(task, path) {
  const { origins, stretches, more } = await post("blame", { task, path });
  const lines = h("div", { class: "diff", tabindex: 0, role: "group", "aria-label": `Lines of ${path}` },
    ...stretches.flatMap(({ origin, html }) => [heading(origins[origin - 1]), parse(html)]),
    more ? h("div", "gap", `${count(more, "more line")}: taskhost blame prints them all`) : undefined);
  const empty = !stretches.length && h("p", "muted", "The file is empty.");
  dialog("Blame", h("p", "mono words", shortPath(path)), empty || lines).classList.add("wide", "blame");
}

/** What stands above a stretch of lines. It links to the step that wrote them. @param {wire.Origin | undefined} origin */
function heading(origin) {
  if (!origin) return h("div", "gap", "No task");
  const { task, title, step, prompt, time } = origin;
  const closeDialogs = () => document.querySelectorAll("dialog").forEach((el) => el.close());
  return h("div", "gap",
    h("a", { href: `#/task/${task}/${step?.revision ?? 0}`, onclick: closeDialogs }, title),
    ` · ${dotted(prompt !== title && prompt, step?.title, engineName(origin), dayAndTime(time))}`);
}

/** Asks for any file of a task's folder, and shows its blame. @param {string} task */
export function chooseBlame(task) {
  const suggestions = h("datalist", { id: "blamed" });
  const input = h("input", { required: true, list: suggestions.id, spellcheck: "false", autocomplete: "off" });
  const suggest = newest(async (/** @type {string} */ query) => {
    const { paths } = await post("call/folder.find_files", { task, query, limit: 20 });
    fill(suggestions, ...paths.map((value) => h("option", { value })));
  });
  input.addEventListener("input", () => suggest(input.value));
  ask("Blame a file", "Show", () => showBlame(task, input.value.trim()), [field("Path", input), suggestions]);
}
