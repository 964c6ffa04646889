// One prompt, given to several engines side by side.

import { post } from "./api.js";
import { changeSummary, fileDiff } from "./changes.js";
import { Composer, isCommand } from "./composer.js";
import { conversation } from "./conversation.js";
import { button, fill, h, icon, iconButton, newest } from "./dom.js";
import { Project } from "./folder.js";
import { dotted, duration, engineName, isAgent, usage } from "./format.js";
import { home, recall, remember } from "./home.js";
import { chosen, Pickers } from "./pickers.js";
import { outcomes } from "./rows.js";
import { chooseSession } from "./sessions.js";
import { header } from "./sidebar.js";

const [fewest, most] = [2, 4];

/** @typedef {{options: Options, session?: {task: string, title: string, folder: string}}} Entrant */

/** @param {AbortSignal} signal */
export function compareSetup(signal) {
  /** @type {Entrant[]} */ const entrants = recall("entrants", [{ options: {} }, { options: {} }]);
  const list = h("div", "entrants");
  const note = h("p", "muted");
  const project = new Project(draw);
  const add = button("small", () => (entrants.push({ options: {} }), draw()), icon("plus"), "Add engine");
  add.hidden = true;
  const save = () => remember("entrants", entrants);

  /** Engines that share one folder could overwrite each other, and only the built-in one can be held to reading. @param {Entrant} entrant @returns {Options} */
  const optionsOf = ({ options }) =>
    project.folder.repository ? options : { ...(!isAgent(options.engine) && options), engine: "builtin", mode: "read-only" };

  function draw() {
    const { repository, uncommitted, path } = project.folder;
    for (const entrant of entrants) if (entrant.session?.folder !== path) delete entrant.session;
    save();
    fill(list, ...entrants.map(entrantRow));
    add.hidden = entrants.length >= most;
    note.textContent = repository
      ? `Each engine gets its own git worktree${uncommitted ? ", without your uncommitted changes" : ", so your checkout stays as it is"}.`
      : "This folder is not in a git repository with a commit, so only the built-in engine can be compared, read-only.";
  }

  /** @param {Entrant} entrant @param {number} index */
  function entrantRow(entrant, index) {
    const { repository, path } = project.folder;
    const session = button("small", async () => {
      const state = await chooseSession(own.current("engine"), path, { options: entrant.options, worktree: true });
      if (state) entrant.session = { task: state.task, title: state.title ?? "New session", folder: path };
      draw();
    }, icon("history"), h("span", "name", entrant.session?.title ?? "Choose session"));
    session.hidden = true;
    const own = new Pickers({
      subject: () => ({ options: optionsOf(entrant) }),
      shows: ({ id }) => repository || (id !== "engine" && id !== "mode"),
      loaded: () => (session.hidden = !isAgent(own.current("engine"))),
      choose(change) {
        entrant.options = chosen({ options: entrant.options, engines: {} }, "", change).options;
        if (!change.engine || !entrant.session) return save();
        delete entrant.session;
        draw();
      },
    }, signal);
    own.load(false);
    return h("div", { class: "card line", role: "group", "aria-label": `Engine ${index + 1}` }, h("span", "badge", String(index + 1)),
      h("div", "choices", own.el, session), entrants.length > fewest && iconButton("close", "Remove engine", () => (entrants.splice(index, 1), draw())));
  }

  const composer = new Composer({
    key: "compare", placeholder: "One prompt for every engine", controls: [],
    requests(message) {
      const { path, repository } = project.folder;
      if (!project.known) throw new Error("Choose a project folder first.");
      if (isCommand(message.typed)) throw new Error("Compare takes a prompt, not a command.");
      return entrants.map((entrant) => ({
        ...message, options: optionsOf(entrant), ...(entrant.session ? { task: entrant.session.task } : { new: { folder: path, worktree: repository } }),
      }));
    },
    sent(admissions) {
      remember("entrants", entrants.map(({ options }) => ({ options })));
      location.hash = `#/compare/${admissions.map(({ task }) => task).join(",")}`;
    },
  }, signal);

  const el = h("div", "view", header(h("h1", "name", "Compare")), h("div", "opening", h("div", "",
    h("h2", "", "One prompt, side by side"), note, h("div", "line", project.el, h("span", "spacer"), add), list, composer.el)));
  return { el, focus: () => composer.focus() };
}

/** @param {string[]} tasks @param {AbortSignal} signal */
export function compareView(tasks, signal) {
  const title = h("h1", "name", "Compare");
  const lanes = tasks.slice(0, most).map((task, i) => lane(task, i + 1, (state) => i === 0 && (title.textContent = state.title ?? "Compare"), signal));
  const el = h("div", "view", header(title, h("span", "spacer"), h("a", { class: "button quiet", href: "#/compare" }, icon("plus"), h("span", "label", "New comparison"))),
    h("div", "lanes", ...lanes));
  return { el, focus() {} };
}

/** @param {string} task @param {number} number @param {(state: State) => unknown} shown @param {AbortSignal} signal */
function lane(task, number, shown, signal) {
  const name = h("h2", "name");
  const stop = button("small", () => talk.stop(), icon("stop"), "Stop");
  const figures = h("p", "figures");
  const changes = h("details", { class: "result", open: true });
  let measured = "";
  const measure = newest(async () => {
    const { files } = await post("changes", { task });
    fill(changes, h("summary", "", ...changeSummary(files)), h("div", "", ...files.map((file) => fileDiff(file, true))));
  });
  const talk = conversation(task, {
    label: `Conversation ${number}`,
    compose: false,
    changed(state) {
      const { run, last } = state;
      shown(state);
      name.textContent = engineName((run ?? last)?.options ?? state.options) || "Engine";
      stop.hidden = !run;
      changes.hidden = figures.hidden = Boolean(run) || !last;
      if (run || !last || measured === last.message.id) return;
      measured = last.message.id;
      const ended = Array.from(talk.transcript.views.values()).findLast(({ row }) => row.end)?.row.time;
      figures.textContent = dotted(outcomes[last.end?.outcome ?? ""], duration(last.started, ended), usage(last.usage) || (state.window && `${state.window.used} tokens in context`));
      measure(undefined);
    },
  }, signal);
  stop.hidden = changes.hidden = figures.hidden = true;
  return h("section", { class: "lane", "aria-label": `Engine ${number}` },
    h("div", "line lane-head", h("span", "badge", String(number)), name, stop, h("a", { class: "button small quiet", href: `#/task/${task}` }, "Open")), talk.el, figures, changes);
}

/** The tasks that were started together with this one, each in a worktree, on the same prompt. @param {string} id */
export function siblingsOf(id) {
  const task = home.tasks.get(id);
  return Array.from(home.tasks.values())
    .filter((other) => other.folder !== other.project && other.project === task?.project && other.title === task.title && Math.abs(Date.parse(other.created) - Date.parse(task.created)) < 30000)
    .map((other) => other.task).toSorted();
}
