// Dialogs and menus, on the browser's own focus handling.

import { attempt, button, h, iconButton, reason } from "./dom.js";

/** Opens a modal dialog, which leaves the page when it closes. @param {string} title @param {...Child} children */
export function dialog(title, ...children) {
  /** @type {HTMLDialogElement} */
  const el = h("dialog", { "aria-label": title, onclose: ({ target }) => target.remove() },
    h("h2", "", title), ...children, h("div", "dismiss", iconButton("close", "Close", () => el.close())));
  document.body.append(el);
  el.showModal();
  return el;
}

/** A place for an error, which takes no room while it is empty. */
export const problem = () => h("p", { class: "problem", role: "alert" });

/**
 * A form that shows why submit failed and stays as it was.
 * @param {() => unknown} submit @param {...Child} children
 */
export function form(submit, ...children) {
  const failure = problem();
  const el = h("form", "fields", ...children.slice(0, -1), failure, children.at(-1));
  el.addEventListener("input", () => (failure.textContent = ""));
  el.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (el.ariaBusy) return;
    el.ariaBusy = "true";
    failure.textContent = "";
    try {
      await submit();
    } catch (error) {
      failure.textContent = reason(error);
    }
    el.ariaBusy = null;
  });
  return el;
}

/** @param {string} label @param {HTMLElement} control @param {string} [hint] */
export const field = (label, control, hint) => h("label", "field", h("span", "", label), control, hint && h("small", "", hint));

/**
 * Asks before an action, and stays open if that fails.
 * @param {string} title @param {string} verb @param {() => unknown} action @param {Child[]} children
 */
export function ask(title, verb, action, children, style = "primary") {
  const buttons = h("div", "buttons", button("", () => el.close(), "Cancel"), h("button", style, verb));
  const el = dialog(title, form(async () => {
    await action();
    el.close();
  }, ...children, buttons));
  return el;
}

/** A button with a menu. @param {string} label @param {() => ([string, () => unknown] | false)[]} items */
export function menu(label, items) {
  const list = h("div", { class: "menu", popover: true, role: "menu", "aria-label": label });
  const opener = iconButton("more", label, () => {});
  opener.popoverTargetElement = list;
  opener.ariaHasPopup = "menu";
  list.addEventListener("beforetoggle", (event) => {
    if (event.newState !== "open") return;
    const { bottom, right } = opener.getBoundingClientRect();
    list.style.inset = `${bottom + 4}px ${innerWidth - right}px auto auto`;
    list.replaceChildren(...items().filter((item) => item !== false).map(([name, action], i) =>
      h("button", { role: "menuitem", autofocus: i === 0, onclick: () => (list.hidePopover(), attempt(action)) }, name)));
  });
  list.addEventListener("keydown", (event) => stepFocus(event, list.querySelectorAll("button")));
  return h("div", "", opener, list);
}

/** Moves the focus through items with the arrow keys. @param {KeyboardEvent} event @param {NodeListOf<HTMLElement>} items */
export function stepFocus(event, items) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const all = Array.from(items).filter((item) => item.checkVisibility());
  all.at((all.findIndex((item) => item === document.activeElement) + step) % all.length)?.focus();
}
