// What every view shares: the list of tasks and the state of the connection.

import { Feed, post } from "./api.js";

export const home = {
  /** @type {Map<string, Summary>} */ tasks: new Map(),
  /** The machine of each task that is on another. @type {Map<string, string>} */ far: new Map(),
  /** The link to each other machine. @type {Map<string, desktop.LinkView>} */ machines: new Map(),
  /** @type {Link} */ link: { state: "connected" },
  /** Where the list goes on, if there are older tasks. */ next: "",
  place: { folder: "", home: "", rescue_key: "", machines: /** @type {string[]} */ ([]) },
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

/** Whether the page reaches the desktop and the host, and all that it shows is current. */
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

/** The other machine that a task is on, or "". @param {string} task */
export const machineOf = (task) => home.far.get(task) ?? "";

/** A task's project, with its machine if that is another. @param {Summary} task @param {Summary[]} [others] a task of each project */
export function placeName(task, others = Array.from(home.tasks.values())) {
  const machine = machineOf(task.task);
  const projects = others.filter((other) => machineOf(other.task) === machine).map((other) => other.project);
  return projectName(task.project, projects) + (machine && ` on ${machine}`);
}

/** The machines whose list has arrived. The tasks of a machine's first list are not announced. @type {Set<string>} */
const listed = new Set();

/**
 * Applies a change to one machine's list.
 * @param {string} machine @param {desktop.HomeFrame} list @param {(before: Summary | undefined, after: Summary) => void} changed
 */
function takeList(machine, list, changed) {
  const known = home.tasks;
  if (list.reset) home.tasks = new Map(Array.from(known).filter(([task]) => machineOf(task) !== machine));
  for (const task of list.tasks ?? []) {
    if (machine) home.far.set(task.task, machine);
    if (listed.has(machine)) changed(known.get(task.task), task);
    home.tasks.set(task.task, task);
  }
  for (const task of list.removed ?? []) home.tasks.delete(task);
  if (list.reset) listed.add(machine);
}

/** @param {(before: Summary | undefined, after: Summary) => void} changed hears of each change to a task */
export function watchHome(changed) {
  Feed.follow(() => "home", (/** @type {desktop.HomeFrame} */ frame) => {
    home.place = frame.place ?? home.place;
    home.link = frame.link ?? home.link;
    for (const name of frame.place?.machines ?? []) home.machines.set(name, { state: "reconnecting" });
    if (frame.reset) Object.assign(home, { next: frame.next ?? "", account: frame.account });
    takeList("", frame, changed);
    if (frame.far?.link) home.machines.set(frame.far.machine, frame.far.link);
    if (frame.far?.list) takeList(frame.far.machine, frame.far.list, changed);
    home.loaded ||= Boolean(frame.reset);
    if (frame.reset || frame.tasks || frame.removed || frame.far) events.dispatchEvent(new Event("tasks"));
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
 * Reads what this window remembered. It is in sessionStorage, because localStorage could be read by the next program that uses this port.
 * @template T @param {string} key @param {T} otherwise @returns {T}
 */
export const recall = (key, otherwise) => JSON.parse(sessionStorage.getItem(key) ?? "null") ?? otherwise;

/** @param {string} key @param {unknown} value */
export const remember = (key, value) => sessionStorage.setItem(key, JSON.stringify(value));
