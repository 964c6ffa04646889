// Telling a person about tasks that wait or end out of their sight.

import { h, iconButton, toast, toasts } from "./dom.js";
import { home, onTasks } from "./home.js";
import { outcomes } from "./rows.js";

/** The tasks that ended since the person last looked at them. @type {Set<string>} */
export const unseen = new Set();

const permission = () => globalThis.Notification?.permission;

/** Whether the view shows a task, perhaps as a lane of a comparison. @param {string} task */
function isShown(task) {
  const [, view, id = ""] = location.hash.split("/");
  const comparison = view === "compare" && home.tasks.get(id)?.comparison;
  return id === task || (Boolean(comparison) && comparison === home.tasks.get(task)?.comparison);
}

/** @param {string} task */
const inSight = (task) => document.hasFocus() && isShown(task);

/** @param {Summary | undefined} before @param {Summary} task */
export function announce(before, task) {
  if (task.state === (before?.state ?? "idle") || task.state === "running" || task.parent || inSight(task.task)) return;
  const what = task.state === "waiting" ? "Waiting for you" : (outcomes[task.outcome ?? ""] ?? "Done");
  const href = `#/task/${task.task}`;
  if (task.state === "idle") unseen.add(task.task);
  if (!document.hasFocus() && permission() === "granted") {
    new Notification(what, { body: task.title, tag: task.task }).addEventListener("click", () => {
      focus();
      location.hash = href;
    });
  } else if (!isShown(task.task) && !(task.state === "waiting" && location.hash === "#/overview")) {
    toast(h("a", { class: "name", href }, `${what}: ${task.title}`));
  }
}

/** The button that asks the browser for permission to notify. It is hidden once the person has decided. */
export function notificationSwitch() {
  const el = iconButton("bell", "Turn on notifications", async () => {
    await Notification.requestPermission();
    el.hidden = permission() !== "default";
  });
  el.hidden = permission() !== "default";
  return el;
}

/** Puts the number of tasks that wait, or that ended unseen, into the window's title. */
function count() {
  for (const task of unseen) if (inSight(task) || !home.tasks.has(task)) unseen.delete(task);
  const total = unseen.size + Array.from(home.tasks.values()).filter((task) => task.state === "waiting").length;
  document.title = total ? `(${total}) taskhost` : "taskhost";
}

onTasks(count);
addEventListener("hashchange", count);
addEventListener("focus", count);
addEventListener("hashchange", () => {
  // A toast about a task that is now shown would only cover its controls.
  for (const link of toasts.querySelectorAll("a")) if (isShown(link.hash.slice("#/task/".length))) link.parentElement?.remove();
});
