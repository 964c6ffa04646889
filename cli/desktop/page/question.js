// The cards for permission requests and forms.

import { admit, codeOf } from "./api.js";
import { fileDiff } from "./changes.js";
import { device } from "./device.js";
import { ask, field, form } from "./dialog.js";
import { button, h, icon, sentence } from "./dom.js";
import { isAgent } from "./format.js";
import { argumentList } from "./rows.js";

/** A card for each of a task's open questions. @param {State} state @param {import("./dom.js").Kept} kept */
export const questionCards = ({ task, run, questions = [] }, kept) =>
  questions.map((question) => kept.get([question.id, question.choices && question.tool], () => questionCard(task, question, !isAgent(run?.options.engine))));

/** @param {string} task @param {desktop.QuestionView} question @param {boolean} own the built-in engine asks */
function questionCard(task, question, own) {
  const answer = async (/** @type {Answer} */ reply) => {
    try {
      await admit("call/task.answer", { task, question: question.id, ...reply });
    } catch (error) {
      if (codeOf(error) !== "settled") throw error;
    }
  };
  const { choices, text, tool } = question;
  const files = tool?.files ?? [];
  // Arguments that the question's text already covers are left out. For a command of the built-in engine, it covers all but the command.
  const inputs = tool?.arguments?.filter(({ name, value }) => !text.includes(`\`${value}\``) && !(own && tool.command && name !== "command"));
  const subject = h("div", { class: "subject", tabindex: 0, role: "group", "aria-label": "What is asked" },
    h("p", "words", sentence(text, own)),
    choices && tool?.command && !text.includes(tool.title) && h("p", "words mono", tool.title),
    choices && argumentList(inputs),
    ...files.map((file) => fileDiff(file, files.length > 1)));
  // Many systems show no scroll bar, and a person must not allow something without knowing that part of it is out of sight.
  const more = h("span", { class: "badge warn", hidden: true }, "Scroll to read it all");
  new ResizeObserver(() => (more.hidden = subject.scrollHeight <= subject.clientHeight + 1)).observe(subject);
  return h("section", { class: "card question", role: "group", "aria-label": choices ? "Permission request" : "Question" },
    h("p", "line heading", icon("shield"), h("span", "name", choices ? "Permission needed" : "Your answer is needed"), more), subject,
    ...(choices ? permissionButtons(question, own, answer) : [questionForm(question, answer)]));
}

/** The one-time answers come first. Standing grants go below them, because their labels may be long. @param {Question} question @param {boolean} own @param {(reply: Answer) => Promise<void>} answer */
function permissionButtons({ choices = [] }, own, answer) {
  const choose = (/** @type {event.Choice} */ { id, label, type }) =>
    Object.assign(button(type === "allow_once" ? "primary" : "", () => answer({ choice: id }), h("span", "name", sentence(label, own))), { title: label });
  const refusal = choices.find(({ type }) => type === "reject_once");
  const explain = () => {
    const why = h("input", { required: true });
    ask("Reject and say why", "Reject", () => answer({ choice: refusal?.id, reason: why.value }), [field("What to tell the agent", why)]);
  };
  const { once = [], always = [] } = Object.groupBy(choices, ({ type }) => (type.endsWith("once") ? "once" : "always"));
  return [h("div", "buttons start", ...once.map(choose), refusal && button("quiet", explain, "Say why…")), h("div", "standing", ...(device.limited ? [] : always.map(choose)))];
}

/** @param {Question} question @param {(reply: Answer) => Promise<void>} answer */
function questionForm(question, answer) {
  /** @type {Schema} */ const schema = question.schema ?? {};
  const inputs = Object.entries(schema.properties ?? {}).map(([name, spec]) => ({ name, ...input(spec.title ?? name, spec, schema.required?.includes(name) ?? false) }));
  return form(() => answer({ values: Object.fromEntries(inputs.map(({ name, value }) => [name, value()])) }),
    ...inputs.map(({ el }) => el),
    h("div", "buttons start", h("button", "primary", "Answer"), button("", () => answer({ declined: true }), "Decline")));
}

/**
 * One field of a form. Its value is undefined while it is left empty.
 * @param {string} label @param {Field} spec @param {boolean} required
 * @returns {{el: HTMLElement, value: () => unknown}}
 */
function input(label, spec, required) {
  const many = spec.type === "array";
  /** @type {Choice[] | undefined} */
  const choices = spec.oneOf ?? spec.items?.anyOf ?? (spec.enum ?? spec.items?.enum)?.map((value) => ({ const: value }));
  if (choices) {
    const name = crypto.randomUUID();
    const boxes = choices.map((choice) =>
      h("input", { type: many ? "checkbox" : "radio", name, required: required && !many, checked: [spec.default].flat().includes(choice.const) }));
    const picked = () => choices.flatMap((choice, i) => (boxes[i]?.checked ? choice.const : []));
    return {
      el: h("fieldset", "field", h("legend", "", label), spec.description && h("small", "", spec.description),
        ...choices.map((choice, i) => h("label", "line", boxes[i], choice.title ?? choice.const))),
      value: () => (many ? (required || picked().length ? picked() : undefined) : picked()[0]),
    };
  }
  if (spec.type === "boolean") {
    const box = h("input", { type: "checkbox", checked: spec.default === true });
    return { el: h("label", { class: "line", title: spec.description }, box, label), value: () => box.checked };
  }
  const numeric = spec.type === "number" || spec.type === "integer";
  const type = numeric ? "number" : ({ email: "email", uri: "url", date: "date", "date-time": "datetime-local" }[spec.format ?? ""] ?? "text");
  const box = h("input", {
    type, required, min: spec.minimum, max: spec.maximum, minlength: spec.minLength, maxlength: spec.maxLength, step: spec.type === "number" && "any",
    value: (typeof spec.default === "string" || typeof spec.default === "number") && spec.default,
  });
  return {
    el: field(label, box, spec.description),
    value: () => (!box.value ? undefined : numeric ? box.valueAsNumber : type === "datetime-local" ? new Date(box.value).toISOString() : box.value),
  };
}
