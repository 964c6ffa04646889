// The panel for an external agent's own sessions and its login.

import { codeOf, post } from "./api.js";
import { dialog, problem } from "./dialog.js";
import { button, fill, h, icon, iconButton, reason } from "./dom.js";
import { ago, baseName } from "./format.js";

/** An agent that is started and paused, for as long as its panel is open. */
class Panel {
  /** @type {Preparation | undefined} */ agent;
  body = h("div", "sessions");
  #problem = problem();
  #logins = h("div", "buttons start");
  #busy = h("p", { class: "line muted", role: "status" });
  #steps = Promise.resolve();
  #request;
  #loggedIn;

  /** @param {string} title @param {{agent: string, folder: string}} request @param {() => unknown} loggedIn */
  constructor(title, request, loggedIn) {
    this.#request = request;
    this.#loggedIn = loggedIn;
    this.el = dialog(title, h("p", "muted", `${request.agent} in ${baseName(request.folder)}`), this.body, this.#busy, this.#problem, this.#logins);
    const release = () => this.#release();
    addEventListener("pagehide", release);
    /** @type {Promise<void>} */
    this.closed = new Promise((resolve) => this.el.addEventListener("close", () => {
      removeEventListener("pagehide", release);
      release();
      resolve();
    }));
  }

  /**
   * Runs a step with the agent after those before it, starting the agent if need be. A failure is shown, and the panel stays.
   * @param {string} doing @param {(agent: Preparation) => unknown} step
   */
  run(doing, step) {
    this.#steps = this.#steps.then(() => this.#perform(doing, step));
    return this.#steps;
  }

  /** @param {string} doing @param {(agent: Preparation) => unknown} step */
  async #perform(doing, step) {
    if (!this.el.open) return;
    this.#problem.textContent = "";
    fill(this.#busy, h("span", "spinner"), doing);
    try {
      const agent = (this.agent ??= await post("call/agent.prepare", this.#request));
      if (!this.el.open) return this.#release();
      if (!this.#logins.hasChildNodes()) this.#offerLogins(agent);
      await step(agent);
    } catch (error) {
      // The handle ends after a while, and with the connection to the host.
      const expired = this.agent && codeOf(error) === "not_found";
      if (expired) this.#release();
      this.#problem.textContent = codeOf(error) === "auth_required" ? `${this.#request.agent} needs you to log in first.` : reason(error);
    } finally {
      fill(this.#busy);
    }
  }

  /** @param {Preparation} agent */
  #offerLogins(agent) {
    const login = async (/** @type {string} */ method) => {
      let done = false;
      await this.run("Logging in…", async ({ handle }) => {
        await post("call/agent.authenticate", { handle, method });
        done = true;
      });
      if (done) await this.#loggedIn();
    };
    const methods = agent.auth_methods ?? [];
    const elsewhere = methods.filter(({ type, command }) => type !== "agent" && !command).map(({ name }) => name);
    fill(this.#logins,
      ...methods.map(({ id, name, description = "", type }) => type === "agent" && Object.assign(button("small", () => login(id), icon("key"), name), { title: description })),
      ...methods.map(({ id, name, command }) => !!command && h("small", "muted", `${name}: run taskhost agents login ${agent.agent} ${id} in a terminal.`)),
      elsewhere.length > 0 && h("small", "muted", `Only in the agent's own program: ${elsewhere.join(", ")}.`));
  }

  #release() {
    // If this does not arrive, the host ends the preparation by itself.
    if (this.agent) post("call/agent.close", { handle: this.agent.handle }, true).catch(() => {});
    this.agent = undefined;
  }
}

/** Has a person log in to an agent. @param {string} agent @param {string} folder @returns {Promise<boolean>} whether they did */
export async function agentLogin(agent, folder) {
  let done = false;
  const panel = new Panel("Log in", { agent, folder }, () => {
    done = true;
    panel.el.close();
  });
  void panel.run(`Starting ${agent}…`, ({ auth_methods: methods }) =>
    !methods?.length && fill(panel.body, h("p", "", `${agent} offers no login here. Log in with its own program, then retry.`)));
  await panel.closed;
  return done;
}

/**
 * Has a person pick one of an agent's sessions, or a new one.
 * @param {string} agent @param {string} folder @param {{options: Options, worktree: boolean}} task
 * @returns {Promise<projections.State | undefined>} the task that goes on with it, unless the panel was closed
 */
export async function chooseSession(agent, folder, task) {
  /** @type {projections.State | undefined} */ let chosen;
  let next = "";
  const list = h("div", "options");
  const note = h("p", "muted");
  const choose = (session = "") => panel.run(session ? "Restoring…" : "Starting…", async ({ handle }) => {
    chosen = await post("call/agent.choose", { handle, session, ...task });
    panel.agent = undefined;
    panel.el.close();
  });
  const load = (cursor = "") => panel.run("Looking for sessions…", async ({ handle, can_list: lists, can_restore: restores }) => {
    if (!lists) return fill(note, `${agent} cannot list its sessions. You can start a new one.`);
    const page = await post("call/agent.sessions", { handle, cursor });
    const items = page.sessions.map(({ id, title, updated }) =>
      Object.assign(button("quiet", () => choose(id), h("span", "name", title || id), h("span", "when", ago(updated))), { disabled: !restores }));
    fill(list, ...(cursor ? list.children : []), ...items);
    next = page.next ?? "";
    more.hidden = !next;
    if (cursor) items[0]?.focus();
    fill(note, !list.hasChildNodes() && !next ? "No sessions in this project yet." : !restores ? `${agent} cannot restore its sessions.` : page.truncated && "There are more than can be listed.");
  });
  const more = Object.assign(button("small", () => load(next), "Load more"), { hidden: true });
  /** @type {Panel} */
  const panel = new Panel("Choose session", { agent, folder }, load);
  const fresh = button("small primary", () => choose(), icon("plus"), "New session");
  fill(panel.body, h("div", "line", fresh, h("span", "spacer"), iconButton("refresh", "Refresh", load)), list, note, more);
  fresh.focus();
  void load();
  await panel.closed;
  return chosen;
}
