// The other machines whose tasks the page shows.

import { post, useMachine } from "./api.js";
import { button, fill, h } from "./dom.js";
import { home, onTasks, recall, remember } from "./home.js";

/** The choice of the machine that a new task runs on. It is hidden if there is only this one. @param {() => void} changed */
export function machinePicker(changed) {
  const names = Array.from(home.machines.keys());
  const el = h("select", { class: "machine", "aria-label": "Machine", hidden: !names.length },
    h("option", { value: "" }, "This machine"), ...names.map((name) => h("option", { value: name }, name)));
  const last = recall("machine", "");
  el.value = names.includes(last) ? last : "";
  useMachine(el.value);
  el.addEventListener("change", () => {
    remember("machine", el.value);
    useMachine(el.value);
    changed();
  });
  return el;
}

/** Names the machines that cannot be reached. Their tasks stay listed as they last were. */
export function machineTrouble() {
  const el = h("div", { role: "status", "aria-label": "Machines" });
  let shown = "";
  onTasks(() => {
    const down = Array.from(home.machines).filter(([, link]) => link.state !== "connected");
    if (shown === JSON.stringify(down)) return;
    shown = JSON.stringify(down);
    fill(el, ...down.map(([name, { state, message }]) => state === "reconnecting" || !message
      ? h("p", "muted", `Connecting to ${name}…`)
      : h("p", "muted", `${name} is not connected: ${message} `, button("quiet small", () => post("reopen", {}, false, name), "Try again"))));
  });
  return el;
}
