// Finding tasks by their titles and by what was said in them.

import { post, sleep } from "./api.js";
import { fill, h, Kept, newest } from "./dom.js";
import { onTasks } from "./home.js";

export const search = h("input", { type: "search", placeholder: "Search tasks", "aria-label": "Search tasks" });

/** The least time between two searches that a change to the tasks causes. */
const pace = 500;

/** The list of hits, which stays current while there is text to search for. @param {HTMLElement} tasks the list that it takes the place of */
export function searchHits(tasks) {
  const el = h("div", { class: "tasks hits", hidden: true });
  const kept = new Kept();
  const status = h("p", { class: "muted", role: "status" });
  /** Enter was pressed for this text. @type {string | undefined} */ let opening;

  const find = newest(async (/** @type {string} */ text) => {
    const { hits = [], titles = [], more = false } = text ? await post("call/history.search", { text, limit: 50, per_task: 3, titles: true }) : {};
    tasks.hidden = Boolean(text);
    el.hidden = !text;
    kept.begin();
    fill(el, ...titles.map(({ task, title }) => kept.get([task, title], () => h("a", { class: "item", href: `#/task/${task}` }, h("span", "name", title)))),
      ...hits.map(({ task, revision, title, snippet }) => kept.get([task, revision, title, snippet], () => h("a", { class: "item", href: `#/task/${task}/${revision}` },
        h("span", "name", title), h("small", "", ...snippet.map((span) => (span.match ? h("mark", "", span.text) : span.text)))))), status);
    status.textContent = more ? "There are more. Add a word to narrow them down." : titles.length + hits.length ? "" : "Nothing matches.";
    if (opening !== text) return;
    opening = undefined;
    el.querySelector("a")?.click();
  });
  const findAgain = newest(async () => {
    find(search.value.trim());
    await sleep(pace);
  });

  search.addEventListener("input", () => find(search.value.trim()));
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    opening = search.value.trim();
    find(opening);
  });
  onTasks(() => search.value && findAgain());
  return el;
}
