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

  /** @param {string} doing @param {(agent: Preparation) => unknown} step @returns {Promise<void>} */
  async #perform(doing, step) {
    if (!this.el.open) return;
    this.#problem.textContent = "";
    let cancelled = false;
    const cancel = button("small", () => ((cancelled = true), this.agent ? this.#release() : this.el.close()), "Cancel");
    fill(this.#busy, h("span", "spinner"), doing, cancel);
    const waited = Boolean(this.agent);
    try {
      const agent = (this.agent ??= await post("call/agent.prepare", this.#request));
      if (!this.el.open) return this.#release();
      if (!this.#logins.hasChildNodes()) this.#offerLogins(agent);
      await step(agent);
    } catch (error) {
      if (cancelled) return;
      // An agent that only wants a login is kept. Any other may have died, so the next step starts a new one.
      if (codeOf(error) !== "auth_required") this.#release();
      // While the panel waited, its handle may have expired or its agent died.
      if (waited && ["not_found", "agent_failed"].includes(codeOf(error))) return await this.#perform(doing, step);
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
 * Has a person pick one of an agent's sessions, or a new one. Nothing is imported until a prompt is sent.
 * @param {string} agent @param {string} folder
 * @returns {Promise<wire.AgentSession | "new" | undefined>} undefined if the panel was closed
 */
export async function chooseSession(agent, folder) {
  /** @type {wire.AgentSession | "new" | undefined} */ let chosen;
  /** Where the listing goes on. A cursor is good only for the agent that gave it. */ let next = { handle: "", cursor: "" };
  const list = h("div", "options");
  const note = h("p", "muted");
  const choose = (/** @type {wire.AgentSession | "new"} */ session) => {
    chosen = session;
    panel.el.close();
  };
  const load = (further = false) => panel.run("Looking for sessions…", async ({ handle, can_list: lists, can_restore: restores }) => {
    if (!lists) return fill(note, `${agent} cannot list its sessions. You can start a new one.`);
    const cursor = further && next.handle === handle ? next.cursor : "";
    const page = await post("call/agent.sessions", { handle, cursor });
    const items = page.sessions.map((session) => Object.assign(button("quiet", () => choose(session),
      h("span", "name", session.title || session.id), session.task && h("span", "badge", "Open its task"), h("span", "when", ago(session.updated))), { disabled: !restores }));
    fill(list, ...(cursor ? list.children : []), ...items);
    next = { handle, cursor: page.next ?? "" };
    more.hidden = !next.cursor;
    if (cursor) items[0]?.focus();
    fill(note, !list.hasChildNodes() && !next.cursor ? "No sessions in this project yet." : !restores ? `${agent} cannot restore its sessions.` : page.truncated && "There are more than can be listed.");
  });
  const more = Object.assign(button("small", () => void load(true), "Load more"), { hidden: true });
  /** @type {Panel} */
  const panel = new Panel("Choose session", { agent, folder }, load);
  const fresh = button("small primary", () => choose("new"), icon("plus"), "New session");
  fill(panel.body, h("div", "line", fresh, h("span", "spacer"), iconButton("refresh", "Refresh", () => void load())), list, note, more);
  fresh.focus();
  void load();
  await panel.closed;
  return chosen;
}
