// The page presents what the desktop process sends it. It folds no events.

import { useMachine } from "./api.js";
import { compareSetup, compareView } from "./compare.js";
import { connectionBanner } from "./connection.js";
import { debugView } from "./debugger.js";
import { device, enter } from "./device.js";
import { fill, h, toasts } from "./dom.js";
import { home, machineOf, onTasks, watchHome } from "./home.js";
import { announce } from "./notify.js";
import { needsOverview, overview } from "./overview.js";
import { search } from "./search.js";
import { header, showSidebar, sidebar } from "./sidebar.js";
import { startView } from "./start.js";
import { taskView } from "./task.js";

const banner = connectionBanner();
const main = h("main", "", banner);
/** @type {AbortController | undefined} ends what the current view started */
let shown;
let shownAccount = "";

/** @param {AbortSignal} signal */
function view(signal) {
  const [, name = "", id = "", row] = location.hash.split("/");
  const task = /^\w{26}/.exec(id)?.[0];
  if (device.limited && !task && !home.tasks.size) return noTasksView(signal);
  if (name === "compare") return task ? compareView(task, signal) : compareSetup(signal);
  if (name === "debug") return task ? debugView(task, signal) : startView("debug", signal);
  if (name === "overview") return overview(signal);
  return task ? taskView(task, Number(row ?? 0), signal) : startView("task", signal);
}

/** Sends the requests of a task's view to the task's machine. */
function followMachine() {
  useMachine(machineOf(/\w{26}/.exec(location.hash)?.[0] ?? ""));
}

/** A limited device can start a task only where there is one already. @param {AbortSignal} signal */
function noTasksView(signal) {
  onTasks(() => home.tasks.size > 0 && (location.hash = "#/"), signal);
  const hint = h("div", "empty", h("h2", "", "No tasks yet"), h("p", "", "Start one on your computer, and it appears here."));
  return { el: h("div", "view", header(h("h1", "name", "taskhost")), hint), focus() {} };
}

function route() {
  // The home screen is the overview while that has anything to show.
  if (["", "#/"].includes(location.hash)) return location.replace(needsOverview() ? "#/overview" : "#/new");
  shown?.abort();
  shown = new AbortController();
  shownAccount = home.account;
  followMachine();
  const { el, focus } = view(shown.signal);
  fill(main, banner, el);
  // On a phone the keyboard would cover what there is to read.
  if (!device.paired || matchMedia("(pointer: fine)").matches) focus();
}

addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || document.querySelector("dialog")) return;
  const key = event.key.toLowerCase();
  if (key === "k" && !event.shiftKey) {
    showSidebar(true);
    search.select();
    search.focus();
  } else if (key === "o" && event.shiftKey) {
    location.hash = "#/new";
  } else {
    return;
  }
  event.preventDefault();
});

addEventListener("hashchange", () => home.loaded && route());
onTasks(() => home.loaded && home.account !== shownAccount && route());
onTasks(() => /\w{26}/.test(location.hash) && followMachine());
if (await enter()) {
  document.body.append(sidebar(), main, toasts);
  watchHome(announce);
}
