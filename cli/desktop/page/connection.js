// The banner that says when the desktop or the host is out of reach, and quitting.

import { Feed, post } from "./api.js";
import { device, wake } from "./device.js";
import { dialog } from "./dialog.js";
import { attempt, button, fill, h, icon, Kept } from "./dom.js";
import { DraftStore } from "./drafts.js";
import { count } from "./format.js";
import { home, onLink, ready } from "./home.js";
import { steadily } from "./steady.js";

/** @returns {[title: string, detail?: string, verb?: string, action?: () => unknown] | undefined} */
function trouble() {
  const [page, { state, message, storage }] = [Feed.worst(), home.link];
  if (page === "lost" && device.paired) return ["Your computer is not answering.", "Your tasks are safe. This page keeps trying.", "Reopen", wake];
  if (page === "lost") return ["The desktop is not answering.", "Your tasks are safe. If it has quit, run taskhost desktop again; this window then hands over what you wrote here.", "Reopen", () => Feed.reopen()];
  if (page === "cut") return ["Reconnecting to the desktop…"];
  if (state === "incompatible") return ["Another version of taskhost is running.", message, "Stop the other host", () => post("replace")];
  if (state === "lost") return ["Disconnected from the host.", message ?? "Everything you saw is saved.", "Reopen", () => post("reopen")];
  if (state === "reconnecting") return ["Reconnecting to the host…"];
  if (page === "behind") return ["Catching up…"];
  return storage ? ["Nothing can be saved.", storage] : undefined;
}

export function connectionBanner() {
  const el = h("div", { role: "status", "aria-label": "Connection" });
  const kept = new Kept();
  onLink(() => {
    const [title, detail, verb, action] = trouble() ?? [];
    document.body.classList.toggle("offline", !ready());
    kept.begin();
    steadily(el, () => fill(el, title && kept.get([title, detail], () => h("div", "banner", detail ? icon("warning") : h("span", "spinner"),
      h("p", "", h("strong", "", title), " ", detail), action && button("small primary", action, verb)))));
  });
  return el;
}

export async function quit() {
  const status = ready() ? await post("call/host.status") : undefined;
  const working = status?.runs?.length || status?.jobs;
  if (!working) return leave(false);
  const detach = button("primary", () => leave(false), "Leave it running");
  dialog("Quit with work running?",
    h("p", "", `${count(working, "task")} ${working === 1 ? "is" : "are"} still working. The host can go on without this window, and you can pick the work up from any client.`),
    h("div", "buttons", button("danger", () => leave(true), "Stop it and quit"), detach));
  detach.focus();
}

/** @param {boolean} stop */
async function leave(stop) {
  await attempt(() => DraftStore.sync());
  await post("quit", { stop });
  Feed.closeAll();
  document.body.replaceChildren(h("main", "empty", h("h1", "", "The desktop has quit"), h("p", "", "You can close this window.")));
  if (matchMedia("(display-mode: standalone)").matches) close();
}
