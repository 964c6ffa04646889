// Choosing the folder that a task works in.

import { machine, post } from "./api.js";
import { ask, field } from "./dialog.js";
import { device } from "./device.js";
import { button, fill, h, icon, newest } from "./dom.js";
import { baseName } from "./format.js";
import { home, machineOf, projectName, recall, recentTasks, remember, shortPath } from "./home.js";

/** Where a new task works until another folder is chosen. A limited device can use only a folder that has a task. */
const firstFolder = () => (device.limited ? recentTasks()[0]?.project : undefined) ?? home.place.folder;

/** @param {string} current @param {(folder: Folder) => unknown} chosen */
export function chooseFolder(current, chosen) {
  const suggestions = h("datalist", { id: "folders" });
  const input = h("input", { value: shortPath(current), required: true, list: "folders", spellcheck: "false", autocomplete: "off" });
  input.addEventListener("input", () => suggest(input.value));
  const suggest = newest(async (/** @type {string} */ text) => {
    const { folders } = await post("folder", { path: text, complete: true });
    fill(suggestions, ...folders.map((value) => h("option", { value })));
  });
  const pick = async (/** @type {string} */ path) => chosen(await post("folder", { path }));
  const recent = Array.from(new Set([machine ? "~" : firstFolder(), ...recentTasks().filter((task) => machineOf(task.task) === machine).map((task) => task.project)])).slice(0, 6);
  const el = ask("Project folder", "Use folder", () => pick(input.value), [field("Path", input), suggestions,
    h("div", "options", ...recent.map((path) => button("quiet", async () => (await pick(path), el.close()),
      icon("folder"), baseName(path), h("span", "name muted", shortPath(path)))))]);
}

/** The button that says where new tasks will work. */
export class Project {
  /** @type {Folder} */ folder = { path: "", repository: false, folders: [] };
  el = button("small", () => chooseFolder(this.folder.path, (folder) => this.#set(folder)));
  /** Whether the host has described the folder yet. */ known = false;
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
    this.load();
  }

  /** Goes back to the folder that was last used on the current machine. */
  load() {
    [this.folder, this.known] = [{ path: recall(`folder${machine}`, machine ? "" : firstFolder()), repository: false, folders: [] }, false];
    this.#draw();
    this.#describe(machine);
  }

  #describe = newest(async (/** @type {string} */ asked) => {
    const folder = asked === machine && await post("folder", { path: this.folder.path });
    if (folder && asked === machine) this.#set(folder);
  });

  /** @param {Folder} folder */
  #set(folder) {
    [this.folder, this.known] = [folder, true];
    remember(`folder${machine}`, folder.path);
    this.#draw();
    this.#changed();
  }

  #draw() {
    this.el.title = `Change the project folder (${shortPath(this.folder.path)})`;
    fill(this.el, icon("folder"), h("span", "name", projectName(this.folder.path)));
  }
}
