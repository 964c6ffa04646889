// First-time set-up: connecting a model or choosing an agent.

import { machine, post } from "./api.js";
import { ask, field } from "./dialog.js";
import { button, fill, h, icon, newest, sentence } from "./dom.js";
import { reloadPickers } from "./pickers.js";

/**
 * Shows what is connected, and asks for a provider's key to store.
 * @param {string} [wanted] the provider whose key was refused
 * @returns {Promise<Options | undefined>} options that use the key, unless the person gave up
 */
export async function providerLogin(wanted) {
  const { providers, connections = [] } = await post("call/account.list");
  const provider = h("select", "", ...providers.map((name) => h("option", { selected: name === wanted }, name)));
  const key = h("input", { type: "password", required: true, autocomplete: "off" });
  const url = h("input", { type: "url", placeholder: "https://…" });
  const effect = h("p", "warn");
  const present = () => connections.find((connection) => connection.provider === provider.value);
  const showProvider = () => {
    // A new key goes where the old one went. An empty address would mean the vendor's own server.
    url.value = present()?.url ?? "";
    effect.textContent = !present() ? "" : present()?.stored ? "This replaces the stored key." : "A key or an address in the environment or the config comes before a stored key.";
  };
  provider.addEventListener("change", showProvider);
  showProvider();
  /** @type {Options | undefined} */ let options;
  const el = ask(machine ? `Connect a model on ${machine}` : "Connect a model", "Connect", async () => {
    await post("call/account.login", { provider: provider.value, key: key.value.trim(), url: url.value, replace: true });
    options = { engine: "builtin" };
    reloadPickers();
  }, [
    connections.length > 0 && h("ul", { class: "card", "aria-label": "Connected" }, ...connections.map((connection) =>
      h("li", "words", h("strong", "", connection.provider), ` at ${connection.url}`, h("small", "", ` · from ${connection.stored ? "a stored key" : "the environment or the config"}`)))),
    field("Provider", provider),
    field("API key", key, "It is checked with the provider, then stored where only you can read it."),
    field("Server address", url, "Leave it empty for the provider's own. For Ollama, llama.cpp or vLLM choose openai, with any key."),
    effect,
  ]);
  return new Promise((resolve) => el.addEventListener("close", () => resolve(options)));
}

/** Says why no prompt can run yet, and offers ways to fix that. @param {string} why @param {(options: Options) => void} use */
export function setupCard(why, use) {
  const agents = h("div", "options");
  const connect = async () => {
    const options = await providerLogin();
    if (options) use(options);
  };
  newest(async () => {
    const found = ((await post("call/agent.list")).agents ?? []).filter((agent) => !agent.problem);
    fill(agents, ...found.map(({ name }) => button("", () => use({ engine: name }), icon("execute"), `Use ${name}`)),
      !found.length && h("p", "muted", "None was found. Install one that speaks ACP, such as claude-agent-acp, codex-acp or opencode, and it appears here."));
  })();
  return h("section", { class: "setup", "aria-label": "Set-up" },
    h("div", "card", h("h3", "", "Bring a model"), h("p", "muted", "The built-in agent works with Anthropic, OpenAI, or a server on this machine."),
      button("primary", connect, icon("key"), "Connect a model")),
    h("div", "card", h("h3", "", "Use an agent you have"), agents),
    h("p", "muted why", sentence(why)));
}
