// One screen for all the tasks that are at work or need a person.

import { Feed, sleep } from "./api.js";
import { device } from "./device.js";
import { button, fill, h, icon, Kept, newest, sentence } from "./dom.js";
import { ago, dotted, duration, engineName } from "./format.js";
import { onTasks, placeName, recentTasks } from "./home.js";
import { discard, land } from "./land.js";
import { questionCards } from "./question.js";
import { showChanges } from "./review.js";
import { checkBadge, outcomes, workStat } from "./rows.js";
import { header } from "./sidebar.js";
import { steadily } from "./steady.js";

const headings = { waiting: "Waiting for you", running: "Running", landable: "Ready to land", failed: "Failed" };

/** How long a failure stays on the overview, and how many tasks it follows for their details. */
const [failureShown, mostFollowed] = [24 * 3600 * 1000, 50];

/** The least time between two drawings. Each costs a layout of every entry, and 100 tasks report hundreds of changes a second. */
const pace = 50;

/** How many feeds may be opening at once. Chromium delays new sockets by up to 5 s when 16 are. */
const openedAtOnce = 8;

/** @param {Summary} task @returns {keyof typeof headings | undefined} */
function sectionOf({ state, parent, worktree, work, outcome, updated }) {
  if (state === "waiting") return "waiting";
  if (parent) return undefined; // A delegate is shown through its parent.
  if (state === "running") return "running";
  const failed = outcome === "failed" || outcome === "interrupted";
  if (failed && Date.now() - Date.parse(updated) < failureShown) return "failed";
  return worktree && work?.files ? "landable" : undefined;
}

export const needsOverview = () => recentTasks().some(sectionOf);

/** @param {AbortSignal} signal */
export function overview(signal) {
  /** @type {Map<string, Entry>} */ const entries = new Map();
  const body = h("div");
  const sections = Object.entries(headings).map(([name, label]) => ({ name, label, el: h("section", { "aria-label": label }, h("h2")) }));
  const nothing = h("div", "empty", h("h2", "", "Nothing needs you"), h("p", "", "Tasks that run, wait, fail or have work to land appear here."));

  function draw() {
    // In order of creation, so that an entry stays put while its task works.
    const tasks = recentTasks().filter(sectionOf).toSorted((a, b) => a.task.localeCompare(b.task));
    const shown = new Set(tasks.map(({ task }) => task));
    for (const [task, entry] of entries) {
      if (shown.has(task)) continue;
      entry.close();
      entries.delete(task);
    }
    let place = 0;
    const filled = sections.map(({ name, label, el }) => {
      const members = tasks.filter((task) => sectionOf(task) === name).map((task) => {
        const entry = entries.get(task.task) ?? new Entry(task.task, drawSoon);
        entries.set(task.task, entry);
        const wanted = name !== "landable" && place++ < mostFollowed;
        if (!wanted) entry.close();
        else if (Feed.opening() < openedAtOnce) entry.follow();
        else drawSoon();
        entry.draw(task);
        return entry.el;
      });
      fill(el, h("h2", "line", label, h("span", "badge", String(members.length))), ...members);
      return members.length > 0 && el;
    });
    fill(body, ...filled, !tasks.length && nothing);
  }

  const drawSoon = newest(async () => {
    if (!signal.aborted) steadily(body, draw);
    await sleep(pace);
  });

  const timer = setInterval(() => entries.forEach((entry) => entry.tick()), 1000);
  signal.addEventListener("abort", () => (clearInterval(timer), entries.forEach((entry) => entry.close())));
  onTasks(() => drawSoon(), signal);
  const start = h("a", { class: "button quiet", href: "#/new" }, icon("plus"), h("span", "label", "Start a task"));
  const el = h("div", "view", header(h("h1", "name", "Overview"), h("span", "spacer"), start), h("div", "overview", body));
  return { el, focus: () => start.focus() };
}

/** One task on the overview. */
class Entry {
  el = h("div", { class: "card entry", role: "group" });
  /** @type {AbortController | undefined} */ #feed;
  /** @type {State | undefined} */ #state;
  #kept = new Kept();
  #when = h("span", "when");
  #updated = "";
  #task;
  #changed;

  /** @param {string} task @param {() => void} changed */
  constructor(task, changed) {
    this.#task = task;
    this.#changed = changed;
  }

  /** @param {Summary} summary */
  draw(summary) {
    const { task, title, comparison, work, worktree, check, outcome } = summary;
    const { last, step } = this.#state ?? {};
    const section = sectionOf(summary);
    const about = dotted(placeName(summary), engineName(summary));
    const failure = section === "failed" && dotted(outcomes[outcome ?? ""], last?.end?.error);
    const hasWork = summary.state === "idle" && worktree && work?.files && work;
    this.#updated = summary.updated;
    this.el.ariaLabel = title;
    this.#kept.begin();
    fill(this.el,
      this.#kept.get([title, about], () => h("div", "line", h("a", { class: "name", href: `#/task/${task}` }, title), h("span", "name muted", about), this.#when)),
      section === "running" && this.#kept.get(["step", step], () => h("p", "line muted", h("span", "spinner"), h("span", "name", step ?? "Working"))),
      failure && h("p", "words bad", sentence(failure)),
      ...(section === "waiting" && this.#state ? questionCards(this.#state, this.#kept) : []),
      hasWork ? this.#kept.get([work, check], () => h("div", "line wrap", workStat(hasWork), checkBadge(check), h("span", "spacer"),
        button("small quiet", () => showChanges(task), "Changes"),
        comparison && h("a", { class: "button small", href: `#/compare/${task}` }, "Compare"),
        !device.limited && button("small", () => discard(task), "Discard"), button("small primary", () => land(task), "Land"))) : undefined);
    this.tick();
  }

  tick() {
    const run = this.#state?.run;
    this.#when.textContent = run ? duration(run.started) : ago(this.#updated);
  }

  close() {
    this.#feed?.abort();
    this.#feed = this.#state = undefined;
  }

  /** Keeps the task's questions, step and error up to date. */
  follow() {
    if (this.#feed) return;
    this.#feed = new AbortController();
    Feed.follow(() => `glance/${this.#task}`, (/** @type {TaskFrame} */ { state }) => {
      if (!state) return;
      this.#state = state;
      this.#changed();
    }, this.#feed.signal);
  }
}
