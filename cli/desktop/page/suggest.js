// Completing a /command or an @file in a composer.

import { codeOf, post } from "./api.js";
import { button, fill, h, newest } from "./dom.js";

const most = 8;

/** Whether to treat a draft as a command while it is typed. ParseTyped, in Go, decides what is sent. @param {string} text */
export const isCommand = (text) => /^!(?!\[)/.test(text);

/** @typedef {{task?: string, folder?: string, options?: Options}} Place */

export class Suggestions {
  el = h("div", "commands");
  #text = "";
  #place;
  #complete;

  /** @param {() => Place} place where the message would run @param {(text: string) => void} complete takes the completed text */
  constructor(place, complete) {
    this.#place = place;
    this.#complete = complete;
  }

  /** @param {string} text */
  show(text) {
    if (text === this.#text) return;
    this.#text = text;
    if (unfinishedWord(text)) this.#load(text);
    else fill(this.el);
  }

  #load = newest(async (/** @type {string} */ text) => {
    const word = unfinishedWord(text);
    // A place that cannot be read has nothing to suggest. Sending to it gives the reason.
    const found = await this.#find(word).catch((error) => (codeOf(error) === "disconnected" ? Promise.reject(error) : []));
    if (text !== this.#text) return;
    fill(this.el, ...found.slice(0, most).map(({ name, description }) =>
      button("quiet", () => this.#complete(`${text.slice(0, -word.length)}${name} `), h("span", "name mono", name), h("span", "name muted", description))));
  });

  /** @param {string} word @returns {Promise<event.Command[]>} */
  async #find(word) {
    const { options, ...place } = this.#place();
    if (word.startsWith("@")) {
      const { paths } = await post("call/folder.find_files", { ...place, query: word.slice(1), limit: most });
      return paths.map((path) => ({ name: /\s/.test(path) ? `@"${path}"` : `@${path}` }));
    }
    const { commands } = await post("call/task.commands", { ...place, options });
    return commands.map((command) => ({ ...command, name: `/${command.name}` })).filter(({ name }) => name.startsWith(word));
  }
}

/** The /command or @file that a text ends in, or "". @param {string} text */
const unfinishedWord = (text) => /^\/\S*$/.exec(text.slice(0, 200))?.[0] ?? (isCommand(text) ? "" : /(?<=^|\s)@\S*$/.exec(text.slice(-200))?.[0]) ?? "";
