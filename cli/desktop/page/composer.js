// Where a person writes. The draft is kept until the host has admitted it.

import { admit, codeOf, newReceipt, post, settle } from "./api.js";
import { problem } from "./dialog.js";
import { button, fill, h, icon, iconButton, Kept, reason } from "./dom.js";
import { blank, DraftStore, inBox, isEmpty } from "./drafts.js";
import { onLink, ready } from "./home.js";
import { isCommand, Suggestions } from "./suggest.js";

/**
 * @typedef {object} Hooks
 * @property {string} key names the draft
 * @property {string} placeholder
 * @property {(message: {type: event.MessageType, typed: string, blocks: Block[]}) => object} request
 * @property {"task.send" | "comparison.start"} [path] where the request goes
 * @property {(admission: Admission) => void} sent
 * @property {() => import("./suggest.js").Place} place
 * @property {Child[]} controls
 * @property {string} [task]
 * @property {() => unknown} [stop]
 */

/** A send that takes longer than this is shown as on its way. */
const slowSend = 400;

/** After this long, a window asks what became of a send that another window began. */
const abandonedSend = 5000;

export class Composer {
  #hooks;
  #store;
  #signal;
  /** @type {State | undefined} */ #state;
  #uploads = 0;
  #slow = false;
  #kept = new Kept();
  #input = h("textarea", { rows: 1, "aria-label": "Message" });
  #files = h("input", { type: "file", accept: "image/*", multiple: true, hidden: true });
  #earlier = h("div", "earlier-message");
  #attachments = h("div", "attachments");
  #suggestions = new Suggestions(() => this.#hooks.place(), (text) => (this.#store.write({ text }), this.focus()));
  #problem = problem();
  #send = button("primary send", () => this.#submit(false));
  #steer = button("small", () => this.#submit(true), "Steer");
  #stop = iconButton("stop", "Stop", () => this.#hooks.stop?.());
  el = h("div", "composer");

  /** @param {Hooks} hooks @param {AbortSignal} signal */
  constructor(hooks, signal) {
    this.#hooks = hooks;
    this.#signal = signal;
    this.#store = DraftStore.of(hooks.key);
    this.#steer.title = "Join the running turn (Ctrl+Enter)";
    this.#stop.classList.add("stop");
    fill(this.el, this.#earlier, this.#suggestions.el, this.#attachments, this.#input, this.#problem, h("div", "controls",
      h("div", "choices", iconButton("image", "Attach images", () => this.#files.click()), this.#files, ...hooks.controls),
      this.#steer, this.#stop, this.#send));
    this.#input.addEventListener("input", (event) => this.#edited(event));
    this.#input.addEventListener("keydown", (event) => this.#key(event));
    this.#input.addEventListener("paste", (event) => !event.clipboardData?.getData("text/plain") && this.#attach(event.clipboardData?.files, event));
    this.#files.addEventListener("change", (event) => this.#attach(this.#files.files, event));
    this.el.addEventListener("dragover", (event) => event.preventDefault());
    this.el.addEventListener("drop", (event) => this.#attach(event.dataTransfer?.files, event));
    this.#store.watch(() => this.#changed(), signal);
    onLink(() => this.#draw(), signal);
    this.#changed();
  }

  focus() {
    this.#input.focus();
  }

  /** Adds a message to what has been written. @param {Message} message */
  take(message) {
    const { text, blocks } = inBox(this.#store.draft);
    this.#store.write({ text: [text, message.typed].filter(Boolean).join("\n\n"), blocks: [...blocks, ...message.blocks.filter((block) => block.type !== "text")] });
    this.focus();
  }

  clearProblem() {
    this.#problem.textContent = "";
  }

  /** @param {State} state */
  show(state) {
    this.#state = state;
    this.#draw();
  }

  /** Hands what has been written to another composer. @param {string} key */
  moveTo(key) {
    if (isEmpty(this.#store.draft)) return;
    DraftStore.of(key).write(this.#store.draft);
    this.#store.set(blank());
  }

  /** Draws the draft. If its window closed while it was being sent, this also finds out whether it arrived. */
  #changed() {
    const store = this.#store;
    const { draft } = store;
    this.#draw();
    if (!draft.unsettled || store.delivering) return;
    const resume = () => store.draft === draft && !store.delivering && this.#deliver(() => settle(draft.sends[0]?.receipt ?? ""));
    setTimeout(resume, store.followed ? abandonedSend : 0);
  }

  /** @param {Event} event */
  #edited(event) {
    const pasted = event instanceof InputEvent && event.inputType.startsWith("insertFrom") ? (event.data ?? "") : "";
    // Only a "!" that was typed may make a shell command, so a pasted one gets a space before it.
    if (pasted.startsWith("!") && this.#input.selectionEnd <= pasted.length) this.#input.setRangeText(" ", 0, 0);
    if (!this.#store.draft.next) this.clearProblem();
    this.#store.write({ text: this.#input.value });
  }

  #draw() {
    const { draft } = this.#store;
    const { text, blocks } = inBox(draft);
    const running = Boolean(this.#state?.run);
    const shell = isCommand(text);
    const empty = !text.trim() && !blocks.length;
    const verb = running ? "Queue" : shell ? "Run" : "Send";
    if (this.#input.value !== text) this.#input.value = text;
    this.#send.disabled = this.#steer.disabled = empty || draft.unsettled || Boolean(draft.next) || this.#uploads > 0 || !ready();
    this.#send.ariaLabel = verb;
    fill(this.#send, draft.unsettled ? h("span", "spinner") : verb === "Send" ? icon("up") : verb);
    this.#send.classList.toggle("bare", draft.unsettled || verb === "Send");
    this.#send.hidden = running && empty;
    this.#steer.hidden = !running || empty || shell;
    this.#stop.hidden = !running;
    this.#input.rows = text.split("\n", 12).length; // for browsers that cannot size it to its content
    this.#input.classList.toggle("mono", shell);
    this.#input.placeholder = !ready() ? "Keep writing: sending is held until the connection is back" : running ? "Queue a message, or steer this run" : this.#hooks.placeholder;
    this.#kept.begin();
    fill(this.#attachments, ...blocks.map((block, i) => this.#kept.get([i, block], () => this.#thumbnail(block, i))));
    const showsEarlier = draft.unsettled ? this.#slow || !this.#store.delivering : Boolean(draft.next);
    fill(this.#earlier, showsEarlier && this.#kept.get([draft.unsettled, draft.sends], () => this.#earlierMessage(draft)));
    this.#suggestions.show(text);
  }

  /** The message before the one in the box, while it is on its way or after it was refused. @param {Draft} draft */
  #earlierMessage({ text, unsettled }) {
    const discard = () => (this.clearProblem(), this.#moveOn(), this.focus());
    return h("div", "line wrap", h("span", unsettled ? "badge" : "badge bad", unsettled ? "Sending" : "Not sent"), h("span", "words", text || "Attachment"),
      !unsettled && button("small", () => this.#submit(false), "Send again"), !unsettled && button("small", discard, "Discard"));
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    if (event.isComposing || event.shiftKey) return;
    const command = this.#suggestions.el.querySelector("button");
    const steer = (event.ctrlKey || event.metaKey) && !this.#steer.hidden;
    const target = event.key === "Tab" ? command : event.key === "Enter" && (steer ? this.#steer : this.#send);
    if (!target) return;
    event.preventDefault();
    target.click();
  }

  /** @param {Block} block @param {number} index */
  #thumbnail(block, index) {
    const source = block.type === "image" && `payload/${this.#hooks.task ?? "draft"}/${block.payload?.hash}`;
    return h("figure", "", source ? h("img", { src: source, alt: block.name ?? "Attached image" }) : h("span", "chip", block.name ?? block.uri),
      iconButton("close", "Remove attachment", () => this.#store.write({ blocks: inBox(this.#store.draft).blocks.toSpliced(index, 1) })));
  }

  /** @param {FileList | null | undefined} list @param {Event} event */
  #attach(list, event) {
    const files = Array.from(list ?? []);
    if (!files.length) return;
    event.preventDefault();
    this.#files.value = "";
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
        this.#store.write({ blocks: [...inBox(this.#store.draft).blocks, { ...block, name: file.name }] });
      } catch (error) {
        refusals.push(`${file.name} was not attached: ${reason(error)}`);
      }
    }
    this.#problem.textContent = refusals.join("\n");
  }

  /** @param {boolean} steer */
  async #submit(steer) {
    const { draft } = this.#store;
    this.clearProblem();
    const request = this.#hooks.request({ type: steer ? "steer" : "prompt", typed: draft.text, blocks: draft.blocks });
    const [earlier] = draft.sends;
    const send = earlier?.request === JSON.stringify(request) ? earlier : { request: JSON.stringify(request), receipt: newReceipt() };
    this.#store.delivering = true;
    this.#store.set({ ...draft, sends: [send], unsettled: true });
    this.focus();
    // With its receipt saved, a later window can tell whether this draft was sent. A failure to save is reported anyway.
    await this.#deliver(() => DraftStore.sync().catch(() => {}).then(() => admit(this.#hooks.path ?? "task.send", request, send.receipt)));
  }

  /** @param {() => Promise<Admission>} attempt */
  async #deliver(attempt) {
    const store = this.#store;
    store.delivering = true;
    const timer = setTimeout(() => ((this.#slow = true), this.#draw()), slowSend);
    const answer = attempt();
    await answer.catch(() => {});
    clearTimeout(timer);
    store.delivering = this.#slow = false;
    try {
      const admission = await answer;
      this.#moveOn();
      if (!this.#signal.aborted) this.#hooks.sent(admission);
    } catch (error) {
      // The message goes back into the box, unless the next one is there already.
      const { next, sends } = store.draft;
      store.set({ ...store.draft, unsettled: false, next: next && !isEmpty(next) ? next : undefined, sends: codeOf(error) === "deleted" ? [] : sends });
      this.#problem.textContent = reason(error);
    }
  }

  /** Drops the earlier message, and keeps what was written after it. */
  #moveOn() {
    this.#store.set({ ...blank(), ...this.#store.draft.next });
  }
}
