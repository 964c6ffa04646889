// Where a person writes. The draft is kept until the host has admitted it.

import { admit, codeOf, newReceipt, post, settle } from "./api.js";
import { problem } from "./dialog.js";
import { button, fill, h, icon, iconButton, reason } from "./dom.js";
import { blank, fetchDraft, keepDraft, ownDraft, saveDrafts } from "./drafts.js";
import { onLink, ready } from "./home.js";

/**
 * @typedef {object} Hooks
 * @property {string} key names the draft
 * @property {string} placeholder
 * @property {(message: {type: event.MessageType, typed: string, blocks: Block[]}) => object[]} requests
 * @property {(admissions: Admission[]) => void} sent
 * @property {Child[]} controls
 * @property {string} [task] holds the attachments of messages taken back from the queue
 * @property {() => unknown} [stop]
 */

/** Whether to label the draft as a command. What it is gets decided in Go, by ParseTyped. @param {string} text */
export const isCommand = (text) => /^!(?!\[)/.test(text);

/** @param {...string} texts */
const paragraphs = (...texts) => texts.filter(Boolean).join("\n\n");

export class Composer {
  #hooks;
  #draft = blank();
  #signal;
  /** @type {State | undefined} */ #state;
  #uploads = 0;
  #input = h("textarea", { rows: 1, "aria-label": "Message" });
  #files = h("input", { type: "file", accept: "image/*", multiple: true, hidden: true });
  #attachments = h("div", "attachments");
  #commands = h("div", "commands");
  #problem = problem();
  #send = button("primary send", () => this.#submit(false));
  #steer = button("small", () => this.#submit(true), "Steer");
  #stop = iconButton("stop", "Stop", () => this.#hooks.stop?.());
  el = h("div", "composer");

  /** @param {Hooks} hooks @param {AbortSignal} signal */
  constructor(hooks, signal) {
    this.#hooks = hooks;
    this.#signal = signal;
    this.#steer.title = "Join the running turn (Ctrl+Enter)";
    this.#stop.classList.add("stop");
    fill(this.el, this.#commands, this.#attachments, this.#input, this.#problem, h("div", "controls",
      h("div", "choices", iconButton("image", "Attach images", () => this.#files.click()), this.#files, ...hooks.controls),
      this.#steer, this.#stop, this.#send));
    this.#input.addEventListener("input", (event) => this.#edited(event));
    this.#input.addEventListener("keydown", (event) => this.#key(event));
    this.#input.addEventListener("paste", (event) => !event.clipboardData?.getData("text/plain") && this.#attach(event.clipboardData?.files, event));
    this.#files.addEventListener("change", (event) => this.#attach(this.#files.files, event));
    this.el.addEventListener("dragover", (event) => event.preventDefault());
    this.el.addEventListener("drop", (event) => this.#attach(event.dataTransfer?.files, event));
    onLink(() => this.#draw(), signal);
    const own = ownDraft(hooks.key);
    if (own) this.#restore(own);
    else fetchDraft(hooks.key, (kept) => this.#merge(kept));
  }

  focus() {
    this.#input.focus();
  }

  clearProblem() {
    this.#problem.textContent = "";
  }

  /** @param {State} state */
  show(state) {
    this.#state = state;
    this.#draw();
  }

  /** Adds a message to the draft. @param {Message} message */
  take(message) {
    const { text, blocks } = this.#draft;
    this.#change({ text: paragraphs(text, message.typed), blocks: [...blocks, ...message.blocks.filter((block) => block.type !== "text")] });
    this.focus();
  }

  /** Hands the draft to another composer. @param {string} key */
  moveTo(key) {
    keepDraft(key, { ...this.#draft, sends: [] });
    this.#change(blank());
  }

  /** @param {Draft} kept */
  #merge(kept) {
    if (this.#signal.aborted || this.#draft.unsettled) return;
    // The person may have begun to write meanwhile.
    const { text, blocks } = this.#draft;
    if (text || blocks.length) this.#change({ text: paragraphs(kept.text, text), blocks: [...kept.blocks, ...blocks] });
    else this.#restore(kept);
  }

  /** @param {Draft} draft */
  #restore(draft) {
    this.#change(draft);
    if (draft.unsettled) void this.#deliver(draft.sends.map(({ receipt }) => settle(receipt)));
  }

  /** @param {Event} event */
  #edited(event) {
    const pasted = event instanceof InputEvent && event.inputType.startsWith("insertFrom") ? (event.data ?? "") : "";
    // Only a "!" that was typed may make a shell command, so a pasted one gets a space before it.
    if (pasted.startsWith("!") && this.#input.selectionEnd <= pasted.length) this.#input.setRangeText(" ", 0, 0);
    this.clearProblem();
    this.#change({ text: this.#input.value });
  }

  /** @param {Partial<Draft>} change */
  #change(change) {
    const draft = (this.#draft = { ...this.#draft, ...change });
    if (this.#input.value !== draft.text) this.#input.value = draft.text;
    if (change.blocks) fill(this.#attachments, ...draft.blocks.map((block) => this.#thumbnail(block)));
    this.#draw();
    keepDraft(this.#hooks.key, draft);
  }

  #draw() {
    const { text, blocks, unsettled } = this.#draft;
    const running = Boolean(this.#state?.run);
    const shell = isCommand(text);
    const empty = !text.trim() && !blocks.length;
    const verb = running ? "Queue" : shell ? "Run" : "Send";
    this.#send.disabled = this.#steer.disabled = empty || unsettled || this.#uploads > 0 || !ready();
    this.#send.ariaLabel = verb;
    fill(this.#send, unsettled ? h("span", "spinner") : verb === "Send" ? icon("up") : verb);
    this.#send.classList.toggle("bare", unsettled || verb === "Send");
    this.#send.hidden = running && empty;
    this.#steer.hidden = !running || empty || shell;
    this.#stop.hidden = !running;
    this.#input.readOnly = unsettled;
    this.#input.rows = text.split("\n", 12).length; // for browsers that cannot size it to its content
    this.#input.classList.toggle("mono", shell);
    this.#input.placeholder = !ready() ? "Keep writing: sending is held until the connection is back" : running ? "Queue a message, or steer this run" : this.#hooks.placeholder;
    const commands = /^\/\S*$/.test(text) ? (this.#state?.commands ?? []).filter(({ name }) => name.startsWith(text.slice(1))) : [];
    fill(this.#commands, ...commands.slice(0, 8).map(({ name, description }) =>
      button("quiet", () => (this.#change({ text: `/${name} ` }), this.focus()), h("span", "mono", `/${name}`), h("span", "name muted", description))));
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    if (event.isComposing || event.shiftKey) return;
    const command = this.#commands.querySelector("button");
    const steer = (event.ctrlKey || event.metaKey) && !this.#steer.hidden;
    const target = event.key === "Tab" ? command : event.key === "Enter" && (steer ? this.#steer : this.#send);
    if (!target) return;
    event.preventDefault();
    target.click();
  }

  /** @param {Block} block */
  #thumbnail(block) {
    const source = block.type === "image" && `payload/${this.#hooks.task ?? "draft"}/${block.payload?.hash}`;
    return h("figure", "", source ? h("img", { src: source, alt: block.name ?? "Attached image" }) : h("span", "chip", block.name ?? block.uri),
      iconButton("close", "Remove attachment", () => this.#change({ blocks: this.#draft.blocks.filter((other) => other !== block) })));
  }

  /** @param {FileList | null | undefined} list @param {Event} event */
  #attach(list, event) {
    const files = Array.from(list ?? []);
    if (!files.length) return;
    event.preventDefault();
    this.#files.value = "";
    if (this.#draft.unsettled) return;
    this.#uploads++;
    this.#draw();
    void this.#upload(files).then(() => (this.#uploads--, this.#draw()));
  }

  /** Attaches each file that can be, and names the others. @param {File[]} files */
  async #upload(files) {
    const refusals = [];
    for (const file of files) {
      try {
        const block = await post("attachments", file);
        this.#change({ blocks: [...this.#draft.blocks, { ...block, name: file.name }] });
      } catch (error) {
        refusals.push(`${file.name} was not attached: ${reason(error)}`);
      }
    }
    this.#problem.textContent = refusals.join("\n");
  }

  /** @param {boolean} steer */
  async #submit(steer) {
    this.#problem.textContent = "";
    const requests = this.#hooks.requests({ type: steer ? "steer" : "prompt", typed: this.#draft.text, blocks: this.#draft.blocks });
    const sends = requests.map((each, i) => {
      const [request, earlier] = [JSON.stringify(each), this.#draft.sends[i]];
      return earlier?.request === request ? earlier : { request, receipt: newReceipt() };
    });
    this.#change({ sends, unsettled: true });
    this.focus();
    // With its receipts saved, a later window can tell whether this draft was sent. A failure to save is reported anyway.
    await saveDrafts().catch(() => {});
    await this.#deliver(requests.map((request, i) => admit("task.send", request, sends[i]?.receipt)));
  }

  /** @param {Promise<Admission>[]} attempts */
  async #deliver(attempts) {
    await Promise.allSettled(attempts);
    try {
      const admissions = await Promise.all(attempts);
      this.#change(blank());
      if (!this.#signal.aborted) this.#hooks.sent(admissions);
    } catch (error) {
      this.#change({ unsettled: false, ...(codeOf(error) === "deleted" && { sends: [] }) });
      this.#problem.textContent = reason(error);
    }
  }
}
