// The list of tasks, with those that wait on top.

import { quit } from "./connection.js";
import { device } from "./device.js";
import { stepFocus } from "./dialog.js";
import { button, fill, h, icon, iconButton, Kept, toast } from "./dom.js";
import { ago, count, dayAndTime, dotted, engineName } from "./format.js";
import { home, loadOlderTasks, machineOf, onTasks, placeName, recentTasks, shortPath } from "./home.js";
import { machineTrouble } from "./machines.js";
import { notificationSwitch, unseen } from "./notify.js";
import { search, searchHits } from "./search.js";
import { providerLogin } from "./setup.js";

const narrow = matchMedia("(width < 760px)");
narrow.addEventListener("change", () => showSidebar(false));

/** On a narrow window the sidebar is a drawer. @param {boolean} open */
export function showSidebar(open) {
  document.body.classList.toggle("drawer", open);
  document.querySelector("main")?.toggleAttribute("inert", open && narrow.matches);
}

/** The top of a view. @param {...Child} children */
export function header(...children) {
  return h("header", "top", h("span", "narrow", iconButton("menu", "Show tasks", () => (showSidebar(true), device.paired || search.focus()))), ...children);
}

export function sidebar() {
  const kept = new Kept();
  const list = h("div", "tasks");
  const hits = searchHits(list);
  const older = button("quiet small", loadOlderTasks, "Show older tasks");
  const places = /** @type {const} */ ([["overview", "overview", "Overview"], ["new", "plus", "New task"], ["compare", "compare", "Compare"], ["debug", "debug", "Debugger"]])
    .filter(([path]) => path !== "compare" || !device.limited)
    .map(([path, picture, name]) => h("a", { class: "item", href: `#/${path}` }, icon(picture), name));

  function draw() {
    const tasks = recentTasks();
    const projects = Map.groupBy(tasks, (task) => `${machineOf(task.task)}\n${task.project}`);
    const firsts = Array.from(projects.values()).flatMap((members) => members.slice(0, 1));
    const waiting = tasks.filter((task) => task.state === "waiting");
    const group = (/** @type {string} */ path, /** @type {Summary[]} */ members) => {
      const name = path && members[0] ? placeName(members[0], firsts) : "Waiting for you";
      const el = kept.get([path, name], () => h("details", { open: true, class: !path && "inbox", "aria-label": name }, h("summary", { title: path && shortPath(members[0]?.project ?? "") }, h("span", "name", name))));
      fill(el, el.firstChild, ...members.map((task) => {
        const item = kept.get([path, task.task], () => h("a", { class: "item", href: `#/task/${task.task}` }));
        drawTask(item, task);
        return item;
      }));
      return el;
    };
    kept.begin();
    fill(list, waiting.length > 0 && group("", waiting), ...Array.from(projects, ([path, members]) => group(path, members)),
      home.loaded && !tasks.length && h("p", "muted", "Tasks from the terminal, your editor and this window appear here."), Boolean(home.next) && older);
    for (const place of places) place.ariaCurrent = place.getAttribute("href") === location.hash ? "page" : null;
  }

  onTasks(draw);
  addEventListener("hashchange", draw);
  addEventListener("focus", draw);
  setInterval(draw, 60000);

  const el = h("nav", { class: "sidebar", "aria-label": "Tasks" },
    h("div", "brand", h("img", { src: "icon.svg", alt: "" }), h("span", "name", "taskhost"), h("span", "narrow", iconButton("close", "Hide tasks", () => showSidebar(false)))),
    h("label", "search", icon("search"), search, h("kbd", { "aria-hidden": "true" }, navigator.userAgent.includes("Mac") ? "⌘K" : "Ctrl K")),
    h("div", "", ...places), list, hits, machineTrouble(),
    h("div", "line end", !device.limited && button("quiet small", async () => (await providerLogin()) && toast("Connected."), icon("key"), "Models"),
      h("span", "spacer"), ...(device.paired ? [h("span", "name muted", `Paired as ${device.name}`)] : [notificationSwitch(), iconButton("power", "Quit", quit)])));
  el.addEventListener("keydown", (event) => (event.key === "Escape" && !search.value ? showSidebar(false) : stepFocus(event, el.querySelectorAll("input, a"))));
  el.addEventListener("click", ({ target }) => target instanceof Element && target.closest("a") && showSidebar(false));
  return el;
}

/** @param {HTMLElement} el @param {Summary} task */
function drawTask(el, task) {
  const troubled = task.damage ? "damaged" : ["failed", "interrupted"].find((outcome) => outcome === task.outcome);
  const state = task.state === "idle" ? (troubled ?? (unseen.has(task.task) ? "finished" : "")) : task.state;
  const parts = [state, task.title, task.queued ? `${task.queued} queued` : ago(task.updated), distinction(task)];
  el.ariaCurrent = location.hash.includes(task.task) ? "page" : null;
  if (el.dataset.shows === parts.join()) return;
  el.dataset.shows = parts.join();
  el.title = dotted(task.title, engineName(task), task.damage);
  fill(el, h("span", state ? { class: state === "running" ? "spinner" : `dot ${state}`, role: "img", "aria-label": state } : "dot"),
    h("span", "name", task.title, parts[3] && h("small", "", parts[3])), h("span", "when", parts[2]));
}

/** What tells a task from others of the same title. @param {Summary} task */
function distinction(task) {
  const hasSiblings = task.comparison ?? task.parent;
  return dotted(task.state === "waiting" && machineOf(task.task), task.origin && `Fork, ${dayAndTime(task.created)}`, hasSiblings && engineName(task),
    task.worktree && task.work?.files && `${count(task.work.files, "file")} to land`, task.check && `check ${task.check}`);
}
