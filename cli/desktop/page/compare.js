// One prompt, given to several engines side by side.

import { codeOf, post } from "./api.js";
import { changeSummary, fileDiff } from "./changes.js";
import { Composer } from "./composer.js";
import { conversation } from "./conversation.js";
import { button, fill, h, icon, iconButton, newest, reason } from "./dom.js";
import { Project } from "./folder.js";
import { dotted, isAgent, span, usage } from "./format.js";
import { onTasks, recall, recentTasks, remember } from "./home.js";
import { land } from "./land.js";
import { checkField, chosen, Pickers } from "./pickers.js";
import { checkBadge, outcomes } from "./rows.js";
import { header } from "./sidebar.js";
import { steadily } from "./steady.js";

const [fewest, most] = [2, 4];

/** @typedef {import("./pickers.js").Choices} Choices */

/** @returns {Choices} */
const newEntrant = () => ({ options: {}, engines: {} });

/** @param {AbortSignal} signal */
export function compareSetup(signal) {
  /** @type {Choices[]} */ const entrants = recall("lanes", [newEntrant(), newEntrant()]);
  const list = h("div", "entrants");
  const note = h("p", "muted");
  const check = checkField();
  const project = new Project(draw);
  const add = button("small", () => (entrants.push(newEntrant()), draw()), icon("plus"), "Add engine");
  add.hidden = check.el.hidden = true;
  const save = () => remember("lanes", entrants);
  let rows = new AbortController();
  signal.addEventListener("abort", () => rows.abort());

  /** Outside a repository the host takes only the built-in engine, read-only. @param {Choices} entrant @returns {Options} */
  const optionsOf = ({ options }) =>
    project.folder.repository ? options : { ...(!isAgent(options.engine) && options), engine: "builtin", mode: "read-only" };

  function draw() {
    const { repository, uncommitted } = project.folder;
    save();
    rows.abort();
    rows = new AbortController();
    fill(list, ...entrants.map(entrantRow));
    add.hidden = entrants.length >= most;
    check.el.hidden = !repository;
    note.textContent = repository
      ? `Each engine gets its own git worktree${uncommitted ? ", without your uncommitted changes" : ", so your checkout stays as it is"}.`
      : "This folder is not in a git repository with a commit, so only the built-in engine can be compared, read-only.";
  }

  /** @param {Choices} entrant @param {number} index */
  function entrantRow(entrant, index) {
    const known = h("datalist", { id: `models-${index}` });
    const model = h("input", { "aria-label": "The agent's model", placeholder: "Its default model", list: known.id, hidden: true, spellcheck: "false" });
    const choose = (/** @type {Options} */ change) => (Object.assign(entrant, chosen(entrant, own.current("engine"), change)), save());
    model.addEventListener("input", () => choose({ engine: own.current("engine"), model: model.value.trim() }));
    const suggest = newest(async (/** @type {string} */ agent) => fill(known, ...(await modelsOf(agent)).map(({ value, name }) => h("option", { value }, name))));
    /** @type {Pickers} */
    const own = new Pickers({
      subject: () => ({ options: optionsOf(entrant) }),
      shows: ({ id }) => project.folder.repository || (id !== "engine" && id !== "mode"),
      choose,
      loaded() {
        model.hidden = !isAgent(own.current("engine"));
        if (model !== document.activeElement) model.value = entrant.options.model ?? "";
        if (!model.hidden) suggest(own.current("engine"));
      },
    }, rows.signal);
    own.load(false);
    return h("div", { class: "card line", role: "group", "aria-label": `Engine ${index + 1}` }, h("span", "badge", String(index + 1)),
      h("div", "choices", own.el, model, known), entrants.length > fewest && iconButton("close", "Remove engine", () => (entrants.splice(index, 1), draw())));
  }

  const composer = new Composer({
    key: "compare", path: "comparison.start", placeholder: "One prompt for every engine", controls: [],
    place: () => ({ folder: project.folder.path }),
    request({ typed, blocks }) {
      const { path, repository } = project.folder;
      if (!project.known) throw new Error("Choose a project folder first.");
      const options = repository ? check.options() : {};
      return { typed, blocks, options, lanes: entrants.map(optionsOf), new: { folder: path, worktree: repository } };
    },
    sent: ({ task }) => (location.hash = `#/compare/${task}`),
  }, signal);

  const el = h("div", "view", header(h("h1", "name", "Compare")), h("div", "opening", h("div", "",
    h("h2", "", "One prompt, side by side"), note, h("div", "line", project.el, h("span", "spacer"), add), list, composer.el, check.el)));
  return { el, focus: () => composer.focus() };
}

/** The models that an agent offered in its latest task. An agent lists its models only within a session. @param {string} agent */
async function modelsOf(agent) {
  const task = recentTasks().find(({ engine }) => engine === agent)?.task;
  const { settings } = task ? await post("call/task.settings", { task }) : { settings: [] };
  return settings.find(({ category }) => category === "model")?.values ?? [];
}

/** @param {string} task any lane of the comparison @param {AbortSignal} signal */
export function compareView(task, signal) {
  /** @type {Map<string, ReturnType<typeof laneView>>} */ const views = new Map();
  const title = h("h1", "name", "Compare");
  const body = h("div", "lanes");
  const load = newest(async () => {
    const [anyLane = task] = [...views.keys()].filter((id) => recentTasks().some((each) => each.task === id));
    try {
      const { lanes } = await post("call/comparison.get", { task: anyLane });
      title.textContent = lanes[0]?.title ?? "Compare";
      steadily(body, () => fill(body, ...lanes.map((lane) => {
        const view = views.get(lane.task) ?? laneView(lane, signal);
        views.set(lane.task, view);
        view.show(lane, lanes.some(({ verdict }) => verdict === "kept"));
        return view.el;
      })));
    } catch (error) {
      if (codeOf(error) === "disconnected") throw error;
      fill(body, h("div", "empty", h("h2", "", "This comparison cannot be shown"), h("p", "", reason(error))));
    }
  });
  onTasks(() => load(), signal);
  const el = h("div", "view", header(title, h("span", "spacer"), h("a", { class: "button quiet", href: "#/compare" }, icon("plus"), h("span", "label", "New comparison"))), body);
  return { el, focus() {} };
}

/** @param {projections.Lane} first @param {AbortSignal} signal */
function laneView({ task, number }, signal) {
  const talk = conversation(task, { label: `Conversation ${number}`, compose: false }, signal);
  const name = h("h2", "words");
  const stop = button("small", () => talk.stop(), icon("stop"), "Stop");
  const keep = button("small primary", () => land(task, true), "Keep");
  const figures = h("div", "line figures");
  const changes = h("details", { class: "result", open: true, hidden: true });
  let measured = "";
  const measure = newest(async () => {
    const { files } = await post("changes", { task });
    fill(changes, h("summary", "", ...changeSummary(files)), h("div", "", ...files.map((file) => fileDiff(file, true))));
  });

  /** @param {projections.Lane} lane @param {boolean} decided one lane has been kept */
  function show({ heading, state, outcome, took = 0, usage: used, check, verdict, worktree, updated }, decided) {
    const ended = state === "idle";
    name.textContent = heading;
    stop.hidden = ended;
    keep.hidden = !ended || !worktree || decided;
    changes.hidden = figures.hidden = !ended;
    fill(figures, dotted(outcomes[outcome ?? ""], span(Math.round(took / 1e6)), usage(used)), checkBadge(check), h("span", "spacer"),
      verdict && h("span", verdict === "kept" ? "badge good" : "badge", verdict === "kept" ? "Kept" : "Discarded"), keep);
    if (!ended || measured === updated) return;
    measured = updated;
    measure();
  }

  const el = h("section", { class: "lane", "aria-label": `Engine ${number}` },
    h("div", "line lane-head", h("span", "badge", String(number)), name, stop, h("a", { class: "button small quiet", href: `#/task/${task}` }, "Open")), talk.el, figures, changes);
  return { el, show };
}
