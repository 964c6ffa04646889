// What every view shares: the list of tasks and the state of the connection.

import { Feed, post } from "./api.js";

export const home = {
  /** @type {Map<string, Summary>} */ tasks: new Map(),
  /** @type {Link} */ link: { state: "connected" },
  /** Where the list goes on, if there are older tasks. */ next: "",
  place: { folder: "", home: "", rescue_key: "" },
  account: "",
  loaded: false,
};

const events = new EventTarget();

/** Calls listener now, and whenever the tasks change. @param {() => void} listener @param {AbortSignal} [signal] */
export function onTasks(listener, signal) {
  events.addEventListener("tasks", listener, { signal });
  listener();
}

/** Calls listener now, and whenever the connection changes. @param {() => void} listener @param {AbortSignal} [signal] */
export function onLink(listener, signal) {
  events.addEventListener("link", listener, { signal });
  Feed.events.addEventListener("change", listener, { signal });
  listener();
}

/** Calls listener whenever a stored draft may have changed. @param {() => void} listener */
export const onDrafts = (listener) => events.addEventListener("drafts", listener);

/** Whether both hops are up, and all that the page shows is current. */
export const ready = () => home.link.state === "connected" && Feed.worst() === "live";

/** The tasks, most recently active first. */
export const recentTasks = () => Array.from(home.tasks.values()).toSorted((a, b) => Date.parse(b.updated) - Date.parse(a.updated));

/** Abbreviates the home folder. @param {string} path */
export const shortPath = (path) => (home.place.home && `${path}/`.startsWith(`${home.place.home}/`) ? `~${path.slice(home.place.home.length)}` : path);

/** A project's name, with as many of its parent folders as tell it from the other projects. @param {string} path @param {Iterable<string>} [projects] */
export function projectName(path, projects = Array.from(home.tasks.values(), (task) => task.project)) {
  const ending = (/** @type {string} */ of, /** @type {number} */ depth) => of.split(/[\\/]/).filter(Boolean).slice(-depth).join("/");
  const others = Array.from(new Set(projects)).filter((other) => other !== path);
  const shared = (/** @type {number} */ depth) => others.some((other) => ending(other, depth) === ending(path, depth));
  let depth = 1;
  while (shared(depth) && ending(path, depth + 1) !== ending(path, depth)) depth++;
  return ending(path, depth) || path;
}

/** @param {(before: Summary | undefined, after: Summary) => void} changed hears of each change to a task */
export function watchHome(changed) {
  Feed.follow(() => "home", (/** @type {desktop.HomeFrame} */ frame) => {
    home.place = frame.place ?? home.place;
    home.link = frame.link ?? home.link;
    const known = home.tasks;
    if (frame.reset) Object.assign(home, { tasks: new Map(), next: frame.next ?? "", account: frame.account });
    for (const task of frame.tasks ?? []) {
      if (home.loaded) changed(known.get(task.task), task);
      home.tasks.set(task.task, task);
    }
    for (const task of frame.removed ?? []) home.tasks.delete(task);
    home.loaded ||= Boolean(frame.reset);
    if (frame.reset || frame.tasks || frame.removed) events.dispatchEvent(new Event("tasks"));
    if (frame.drafts || frame.reset) events.dispatchEvent(new Event("drafts"));
    if (frame.link) events.dispatchEvent(new Event("link"));
  });
}

export async function loadOlderTasks() {
  const page = await post("call/task.list", { after: home.next, waiting_first: true, limit: 200 });
  for (const task of page.tasks ?? []) if (!home.tasks.has(task.task)) home.tasks.set(task.task, task);
  home.next = page.next ?? "";
  events.dispatchEvent(new Event("tasks"));
}

/**
 * Reads what this window remembered. Storage that outlasts the window would pass to the next user of the port.
 * @template T @param {string} key @param {T} otherwise @returns {T}
 */
export const recall = (key, otherwise) => JSON.parse(sessionStorage.getItem(key) ?? "null") ?? otherwise;

/** @param {string} key @param {unknown} value */
export const remember = (key, value) => sessionStorage.setItem(key, JSON.stringify(value));
