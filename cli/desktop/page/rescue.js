// Handing a draft to the next desktop, once this window's own has gone. rescue.go says why it is encrypted.

import { Refusal } from "./api.js";
import { home } from "./home.js";

const nonceSize = 12;

/** @param {Partial<desktop.DraftRequest>} request @returns {Promise<desktop.DraftReply>} */
export async function rescue(request) {
  const encoder = new TextEncoder();
  try {
    const secret = Uint8Array.from(atob(home.place.rescue_key), (byte) => byte.charCodeAt(0));
    const key = await crypto.subtle.importKey("raw", secret, "AES-GCM", false, ["encrypt", "decrypt"]);
    const iv = crypto.getRandomValues(new Uint8Array(nonceSize));
    const sealed = await crypto.subtle.encrypt({ name: "AES-GCM", iv, additionalData: encoder.encode("request") }, key, encoder.encode(JSON.stringify(request)));
    const reply = await (await fetch("/rescue", { method: "POST", body: new Blob([iv, sealed]) })).arrayBuffer();
    const opened = await crypto.subtle.decrypt({ name: "AES-GCM", iv: reply.slice(0, nonceSize), additionalData: encoder.encode("reply") }, key, reply.slice(nonceSize));
    return JSON.parse(new TextDecoder().decode(opened));
  } catch {
    throw new Refusal("disconnected", "The desktop did not answer.");
  }
}
