// From nothing to a working model or agent.

import { post } from "./api.js";
import { ask, field } from "./dialog.js";
import { button, fill, h, icon, newest, sentence } from "./dom.js";
import { reloadPickers } from "./pickers.js";

/** Asks for a provider's key and stores it. @returns {Promise<Options | undefined>} options that use it, unless the person gave up */
export async function providerLogin() {
  const { providers } = await post("call/account.list");
  const provider = h("select", "", ...providers.map((name) => h("option", "", name)));
  const key = h("input", { type: "password", required: true, autocomplete: "off" });
  const url = h("input", { type: "url", placeholder: "https://…" });
  const replace = h("input", { type: "checkbox" });
  /** @type {Options | undefined} */ let options;
  const el = ask("Connect a model", "Connect", async () => {
    await post("call/account.login", { provider: provider.value, key: key.value.trim(), url: url.value, replace: replace.checked });
    options = { engine: "builtin" };
    reloadPickers();
  }, [
    field("Provider", provider),
    field("API key", key, "It is checked with the provider, then stored where only you can read it."),
    field("Server address", url, "Only for another server. For Ollama, llama.cpp or vLLM choose openai, with any key."),
    h("label", "line", replace, "Replace a stored key"),
  ]);
  return new Promise((resolve) => el.addEventListener("close", () => resolve(options)));
}

/** Says why no prompt can run yet, and offers the ways out. @param {string} why @param {(options: Options) => void} use */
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
  })(undefined);
  return h("section", { class: "setup", "aria-label": "Set-up" },
    h("div", "card", h("h3", "", "Bring a model"), h("p", "muted", "The built-in agent works with Anthropic, OpenAI, or a server on this machine."),
      button("primary", connect, icon("key"), "Connect a model")),
    h("div", "card", h("h3", "", "Use an agent you have"), agents),
    h("p", "muted why", sentence(why)));
}
