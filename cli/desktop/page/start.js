// The view that starts a task, for the conversation and for the debugger alike.

import { Composer } from "./composer.js";
import { button, fill, h, icon, Kept } from "./dom.js";
import { Project } from "./folder.js";
import { isAgent } from "./format.js";
import { recall, recentTasks, remember } from "./home.js";
import { chosen, Pickers } from "./pickers.js";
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
  const project = new Project(() => (isolate.hidden = !project.folder.repository));
  const inWorktree = () => worktree.checked && !isolate.hidden;
  const open = (/** @type {string | undefined} */ task) => (location.hash = `#/${destination}/${task}`);

  /** @param {Options} change */
  function choose(change) {
    choices = chosen(choices, pickers.current("engine"), change);
    remember("choices", choices);
  }

  const sessions = button("small", async () => {
    const state = await chooseSession(pickers.current("engine"), project.folder.path, { options: choices.options, worktree: inWorktree() });
    if (!state) return;
    composer.moveTo(state.task);
    open(state.task);
  }, icon("history"), "Choose session");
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
      sessions.hidden = !isAgent(pickers.current("engine"));
      if (!problem) composer.clearProblem();
      kept.begin();
      fill(setup, problem && kept.get(problem, () => setupCard(problem, (change) => (choose(change), pickers.load(true)))));
    },
  }, signal);
  const composer = new Composer({
    key: destination, placeholder: "Describe a task, or ! to run a command", controls: [pickers.el],
    requests: (message) => [{ ...message, options: choices.options, new: { folder: project.folder.path, worktree: inWorktree() } }],
    sent([admission]) {
      composer.moveTo(admission?.task ?? "");
      open(admission?.task);
    },
  }, signal);
  pickers.load(false);

  const el = h("div", "view", header(h("h1", "name", name)), h("div", "opening", h("div", "",
    h("h2", "", question), h("p", "muted", hint),
    h("div", "line wrap", project.el, sessions, h("span", "spacer"), isolate), composer.el, setup)));
  return { el, focus: () => composer.focus() };
}
