// The view that starts a task, for the conversation and for the debugger alike.

import { Composer } from "./composer.js";
import { device } from "./device.js";
import { button, fill, h, icon, Kept } from "./dom.js";
import { Project } from "./folder.js";
import { isAgent } from "./format.js";
import { recall, recentTasks, remember } from "./home.js";
import { machinePicker } from "./machines.js";
import { checkField, chosen, Pickers } from "./pickers.js";
import { chooseSession } from "./sessions.js";
import { setupCard } from "./setup.js";
import { header } from "./sidebar.js";

const words = {
  task: ["New task", "What should we work on?", "Whatever you see is saved. Close the window, and the work goes on."],
  debug: ["Debugger", "Watch a run, event by event", "Start one here, or choose Debug on any task."],
};

/** @param {"task" | "debug"} destination @param {AbortSignal} signal */
export function startView(destination, signal) {
  /** @type {import("./pickers.js").Choices} */ let choices = recall("choices", { options: {}, engines: {} });
  const [name, question, hint] = words[destination];
  const kept = new Kept();
  const setup = h("div");
  const worktree = h("input", { type: "checkbox" });
  const isolate = h("label", { class: "line muted", hidden: true, title: "Work on a branch and in a folder of its own" }, worktree, "Worktree");
  const withChanges = h("input", { type: "checkbox" });
  const bring = h("label", { class: "line muted", hidden: true }, withChanges, "With my uncommitted changes");
  const check = checkField();
  worktree.addEventListener("change", () => useSession(session));
  /** The agent's session that the prompt goes on with. @type {wire.AgentSession | undefined} */ let session;
  const machines = machinePicker(() => (project.load(), pickers.load(false)));
  const project = new Project(() => useSession(undefined));
  const inWorktree = () => worktree.checked && !isolate.hidden;
  const open = (/** @type {string | undefined} */ task) => (location.hash = `#/${destination}/${task}`);

  /** @param {Options} change */
  function choose(change) {
    choices = chosen(choices, pickers.current("engine"), change);
    remember("choices", choices);
    if (change.engine) useSession(undefined);
  }

  /** An agent keeps its sessions by folder, so one cannot go on in a worktree. @param {wire.AgentSession | undefined} next */
  function useSession(next) {
    session = next;
    sessionName.textContent = next ? `Session: ${next.title || next.id}` : "Choose session";
    isolate.hidden = !project.folder.repository || Boolean(next);
    bring.hidden = !inWorktree() || !project.folder.uncommitted;
  }

  const sessionName = h("span", "name", "Choose session");
  const sessions = button("small", async () => {
    const picked = await chooseSession(pickers.current("engine"), project.folder.path);
    if (picked === "new") useSession(undefined);
    else if (picked?.task) open(picked.task);
    else if (picked) useSession(picked);
    composer.focus();
  }, icon("history"), sessionName);
  sessions.hidden = true;

  /** @type {Pickers} */
  const pickers = new Pickers({
    subject: () => ({ options: choices.options }),
    choose,
    loaded() {
      const { problem } = pickers.settings;
      const last = recentTasks().find(({ engine, model }) => model ?? isAgent(engine));
      if (problem && last && !choices.options.engine && !choices.options.model) {
        // With no default in the config, go on with what was used last.
        choose({ engine: last.engine, model: last.model });
        return pickers.load(false);
      }
      sessions.hidden = device.limited || !isAgent(pickers.current("engine"));
      if (!problem) composer.clearProblem();
      kept.begin();
      fill(setup, problem && kept.get(problem, () => setupCard(problem, (change) => (choose(change), pickers.load(true)))));
    },
  }, signal);
  const composer = new Composer({
    key: destination, placeholder: device.limited ? "Describe a task" : "Describe a task, or ! to run a command", controls: [pickers.el],
    place: () => ({ folder: project.folder.path, options: choices.options }),
    request(message) {
      // What is shown is sent, since the host's defaults may have changed meanwhile.
      const shown = pickers.settings.problem || pickers.pending.engine ? {} : { engine: pickers.current("engine"), model: pickers.current("model") };
      const place = { folder: project.folder.path, worktree: inWorktree(), with_changes: withChanges.checked && !bring.hidden };
      return { ...message, options: { ...shown, ...choices.options, ...check.options() }, session: session?.id, new: place };
    },
    sent({ task }) {
      composer.moveTo(task);
      open(task);
    },
  }, signal);
  pickers.load(false);

  const el = h("div", "view", header(h("h1", "name", name)), h("div", "opening", h("div", "",
    h("h2", "", question), h("p", "muted", hint),
    h("div", "line wrap", machines, project.el, sessions, h("span", "spacer"), bring, isolate), composer.el, !device.limited && check.el, setup)));
  return { el, focus: () => composer.focus() };
}
