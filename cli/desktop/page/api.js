// Requests and feeds between the page and the desktop process.

/** How long a feed whose socket was cut keeps trying to open it again. */
const patience = 15000;

export class Refusal extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** @param {unknown} error */
export const codeOf = (error) => (error instanceof Refusal ? error.code : "");

/** The other machine that the current view is about, or "". A request that names a task goes to that task's machine in any case. */
export let machine = "";

/** @param {string} name */
export const useMachine = (name) => void (machine = name);

/** These requests always go to this machine, whichever machine the view is about. */
const local = /^(draft\/|call\/(task\.list|history\.search|host\.status)$|reopen$|replace$|quit$)/;

/**
 * @template {keyof Requests} P
 * @param {P} path @param {Partial<Requests[P][0]>} [request] @param {boolean} [keepalive] send it even as the page goes away, up to 64 KiB
 * @returns {Promise<Requests[P][1]>}
 */
export async function post(path, request = {}, keepalive = false, to = local.test(path) ? "" : machine) {
  let reply;
  try {
    const response = await fetch(to ? `${path}?machine=${encodeURIComponent(to)}` : path, { method: "POST", keepalive, body: request instanceof Blob ? request : JSON.stringify(request) });
    reply = await response.json();
  } catch {
    throw new Refusal("disconnected", "The desktop did not answer.");
  }
  if (reply.error) throw new Refusal(reply.error.code, reply.error.message);
  return reply.result;
}

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Mints a ULID. */
export function newReceipt() {
  const time = Date.now().toString(32).padStart(10, "0").split("").map((digit) => Number.parseInt(digit, 32));
  return [...time, ...crypto.getRandomValues(new Uint8Array(16))].map((n) => "0123456789ABCDEFGHJKMNPQRSTVWXYZ"[n % 32]).join("");
}

/**
 * Makes a request that happens once. If its reply is lost, its receipt says what became of it.
 * @template {Once} P
 * @param {P} path @param {Partial<Requests[P][0]>} request @returns {Promise<Admission>}
 */
export async function admit(path, request, receipt = newReceipt()) {
  try {
    return await post(path, { ...request, receipt });
  } catch (error) {
    // After a lookup has said that a receipt did not arrive, the host refuses that receipt once.
    if (codeOf(error) === "overtaken") return admit(path, request, receipt);
    if (codeOf(error) !== "disconnected") throw error;
    return settle(receipt);
  }
}

/** Waits until the host can say whether a request arrived. It never sends it again. @param {string} receipt */
export async function settle(receipt) {
  for (;;) {
    try {
      const { admission, deleted } = await post("call/receipt.lookup", { receipt, relayed: true });
      if (admission && !deleted) return admission;
      throw deleted ? new Refusal("deleted", "The task was deleted.") : new Refusal("not_sent", "That did not reach the host. Send it again.");
    } catch (error) {
      if (codeOf(error) !== "disconnected") throw error;
    }
    await reconnected();
  }
}

/** Waits until the page is connected to the desktop again, and the desktop to the host. */
export async function reconnected() {
  do await sleep(250);
  while (Feed.worst() !== "live");
}

/** Frames from the desktop, over a socket that is opened again when it is cut. @template {Frame} F */
export class Feed {
  /** @type {Set<Feed<any>>} */ static #all = new Set();
  /** Fires "change" when any feed's status does. */
  static events = new EventTarget();

  /** @type {"opening" | "live" | "behind" | "cut" | "lost"} */ #status = "opening";
  /** @type {WebSocket | undefined} */ #socket;
  #deadline = 0;
  #timer = 0;
  #path;
  #receive;

  /** @param {() => string} path @param {(frame: F) => void} receive */
  constructor(path, receive) {
    this.#path = path;
    this.#receive = receive;
  }

  /**
   * @template {Frame} T
   * @param {() => string} path gives the address, with the place to go on from @param {(frame: T) => void} receive @param {AbortSignal} [signal]
   */
  static follow(path, receive, signal) {
    const feed = new Feed(path, receive);
    Feed.#all.add(feed);
    signal?.addEventListener("abort", () => feed.#close());
    feed.#open();
  }

  /** The status of the feed that is furthest from being up to date again. */
  static worst() {
    const statuses = new Set(Array.from(Feed.#all, (feed) => feed.#status));
    return /** @type {const} */ (["lost", "cut", "behind"]).find((status) => statuses.has(status)) ?? "live";
  }

  /** Whether the connection to the desktop is broken. */
  static isCut = () => ["cut", "lost"].includes(Feed.worst());

  /** How many sockets are still being opened. */
  static opening = () => Array.from(Feed.#all).filter((feed) => feed.#socket?.readyState === WebSocket.CONNECTING).length;

  static reopen() {
    for (const feed of Feed.#all) if (feed.#status === "lost") feed.#open();
  }

  /** Replaces every socket by a new one, which goes on from the same place. */
  static restart() {
    for (const feed of Feed.#all) {
      feed.#hangUp();
      feed.#deadline = 0;
      if (feed.#status === "live") feed.#set("behind");
      feed.#open();
    }
  }

  static closeAll() {
    for (const feed of Feed.#all) feed.#close();
  }

  #open() {
    if (this.#status === "lost") this.#set("cut");
    const socket = new WebSocket(new URL(this.#path(), location.href).href.replace("http", "ws"));
    this.#socket = socket;
    socket.addEventListener("open", () => socket === this.#socket && this.#status === "cut" && this.#set("behind"));
    socket.addEventListener("message", ({ data }) => {
      if (socket !== this.#socket) return;
      const frame = /** @type {F} */ (JSON.parse(data));
      this.#deadline = 0;
      this.#receive(frame);
      if (frame.end) this.#close();
      else if (frame.live) this.#set("live");
      else if (this.#status !== "opening" && !(("link" in frame || "drafts" in frame || "far" in frame) && this.#status === "live")) this.#set("behind");
    });
    socket.addEventListener("close", () => {
      if (socket !== this.#socket) return;
      this.#deadline ||= Date.now() + patience;
      const left = this.#deadline - Date.now();
      if (left > 0) this.#timer = setTimeout(() => this.#open(), Math.min(left, 1000, 100 + (patience - left) / 2));
      else this.#deadline = 0;
      this.#set(left > 0 ? "cut" : "lost");
    });
  }

  #close() {
    Feed.#all.delete(this);
    this.#hangUp();
    Feed.events.dispatchEvent(new Event("change"));
  }

  #hangUp() {
    clearTimeout(this.#timer);
    const socket = this.#socket;
    this.#socket = undefined;
    // Browsers log an error for a socket that is closed while it opens.
    if (socket?.readyState === WebSocket.CONNECTING) socket.addEventListener("open", () => socket.close());
    else socket?.close();
  }

  /** @param {"live" | "behind" | "cut" | "lost"} status */
  #set(status) {
    if (status === this.#status) return;
    this.#status = status;
    Feed.events.dispatchEvent(new Event("change"));
  }
}
