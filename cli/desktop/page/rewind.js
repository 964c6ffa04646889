// Taking a task back to before one of its messages.

import { admit, post } from "./api.js";
import { field } from "./dialog.js";
import { button, h, iconButton, toast } from "./dom.js";
import { count } from "./format.js";
import { confirmUndoing, leftOut, revertedFiles } from "./revert.js";

/**
 * The rewind button of a message. If the conversation is rewound, a "rewound" event hands the message to the composer.
 * @param {string} task @param {number} to the message's row @param {Message} message
 */
export function rewindButton(task, to, message) {
  /** @type {HTMLElement} */
  const el = iconButton("history", "Rewind to here", () => {
    const conversation = el.closest(".conversation");
    const what = h("select", "", ...[["", "Files and conversation"], ["files", "Only the files"], ["conversation", "Only the conversation"]]
      .map(([value, label]) => h("option", { value }, label)));
    const target = () => ({ task, to, files: what.value === "files", conversation: what.value === "conversation" });
    return rewind("Rewind to before this message?", target, field("Take back", what), (preview) => {
      if (preview.conversation) conversation?.dispatchEvent(new CustomEvent("rewound", { detail: message }));
      toast("Rewound.", button("small", () => undoRewind(task), "Undo"));
    });
  });
  return el;
}

/** @param {string} task */
export const undoRewind = (task) => rewind("Undo the latest rewind?", () => ({ task, undo: true }), undefined, () => {});

/**
 * @param {string} title @param {() => Partial<wire.RewindTarget>} target @param {HTMLElement | undefined} choices
 * @param {(preview: wire.RewindPreview) => void} done
 */
const rewind = (title, target, choices, done) => confirmUndoing({
  title,
  choices,
  verb: "Rewind",
  preview: (force) => post("call/task.preview_rewind", { ...target(), force }),
  describe: (preview) => ({
    children: [
      preview.messages > 0 && h("p", "", `The model will forget ${count(preview.messages, "message")}, with the replies. Nothing leaves the log.`),
      revertedFiles(preview.files) || h("p", "muted", "No files will change."),
      leftOut(preview),
    ],
    possible: preview.conversation || preview.files.length > 0,
  }),
  async act(force, preview, receipt) {
    await admit("call/task.rewind", { ...target(), force, plan: preview.plan }, receipt);
    // The dialog gives the focus back when it closes, so the composer takes it afterwards.
    setTimeout(() => done(preview));
  },
});

/** @param {event.Span[]} rewound @param {number} row */
export const isTakenBack = (rewound, row) => rewound.some(({ first, last }) => first <= row && row <= last);
