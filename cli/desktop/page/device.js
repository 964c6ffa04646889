// The page on a paired device, which reaches the desktop through an HTTPS front.

import { codeOf, Feed, post } from "./api.js";
import { field, form } from "./dialog.js";
import { h, reason, sentence, toast } from "./dom.js";
import { capitalized } from "./format.js";

export const device = {
  /** The page came through the front. The desktop's own address is plain HTTP on loopback. */ paired: location.protocol === "https:",
  /** It was paired without --full. The host enforces that, and the page only leaves out what would be refused. */ limited: false,
  name: "",
};

/** How often a page that has lost its desktop tries again. */
const retryPace = 5000;

/** @param {string} link */
const codeIn = (link) => /#pair=(\w+)/.exec(link)?.[1];

/** Finds out which device this is, and pairs it if its address holds a code. If it is not paired, the page says so. @returns {Promise<boolean>} whether to go on */
export async function enter() {
  if (!device.paired) return true;
  document.body.classList.add("device");
  document.head.append(h("link", { rel: "manifest", href: "manifest.json" }), h("link", { rel: "apple-touch-icon", href: "icon.png" }));
  addEventListener("hashchange", () => codeIn(location.hash) && location.reload());
  try {
    const { name, full } = await identify();
    Object.assign(device, { name, limited: !full });
  } catch (error) {
    showRefusal(error);
    return false;
  }
  stayCurrent();
  return true;
}

async function identify() {
  const code = codeIn(location.hash);
  if (!code) return post("device", { start: true });
  try {
    const paired = await post("device", { code, start: true });
    history.replaceState(null, "", "/");
    return paired;
  } catch (error) {
    if (codeOf(error) !== "unpaired") throw error; // the code may still be good, so a reload tries it again
    history.replaceState(null, "", "/");
    // A device that opens its own link a second time stays paired.
    const earlier = await post("device", { start: true }).catch(() => Promise.reject(error));
    toast(`That link has been used or has expired. This device is still paired as ${earlier.name}.`);
    return earlier;
  }
}

/** @param {unknown} error */
function showRefusal(error) {
  const link = h("input", { type: "url", required: true, autocomplete: "off" });
  const pair = async () => {
    const code = codeIn(link.value);
    if (!code) throw new Error("That is not a link from taskhost pair.");
    await post("device", { code, start: true });
    location.reload();
  };
  const why = capitalized(reason(error));
  const retry = h("button", { class: "primary", onclick: () => location.reload() }, "Try again");
  document.body.replaceChildren(codeOf(error) === "unpaired"
    ? h("main", "empty", h("h1", "", "Pair this device"), h("p", "", `${why}.`),
      h("p", "", sentence("Run `taskhost pair` on your computer. Then scan its code, or paste its link here.")),
      form(pair, field("Link", link), h("div", "buttons", h("button", "primary", "Pair"))))
    : h("main", "empty", h("h1", "", "Your tasks cannot be reached"), h("p", "", why), retry));
}

/** Asks whether the device is still paired. If it is not, the page drops all that it showed or stored. @param {boolean} start a host, if there is none */
async function check(start) {
  try {
    await post("device", { start });
    Feed.reopen();
  } catch (error) {
    if (!["unpaired", "forbidden"].includes(codeOf(error))) return;
    Feed.closeAll();
    document.body.replaceChildren();
    if (codeOf(error) === "unpaired") sessionStorage.clear();
    location.reload();
  }
}

/** Connects afresh. A socket that died while the phone slept or changed networks can look open for minutes. */
export function wake() {
  Feed.restart();
  return check(true);
}

function stayCurrent() {
  let wasCut = false;
  Feed.events.addEventListener("change", () => {
    const isCut = Feed.isCut();
    if (isCut && !wasCut) void check(false);
    wasCut = isCut;
  });
  setInterval(() => wasCut && !document.hidden && void check(false), retryPace);
  document.addEventListener("visibilitychange", () => !document.hidden && void wake());
  addEventListener("online", () => void wake());
}
