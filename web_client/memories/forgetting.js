// Forgetting a memory, or some of its lines. The server lists what would go, and then erases exactly that.

import { json } from "../api.js";
import { h } from "../dom.js";
import { publish } from "../events.js";
import * as format from "../format.js";
import { announce, notify } from "../notices.js";
import { attempt } from "./changes.js";
import { inPlace } from "./in-place.js";
import { kindOf } from "./kinds.js";

const MOST_LISTED = 100;
const CHANGED = "The memory has changed since you asked, so nothing was forgotten. This is what would go now.";
const otherTabs = new BroadcastChannel("clarion.forgotten");

const forget = (body) => json("forget", { method: "POST", body: { earlier_versions: true, ...body } });

/** Asks under `element`. */
export function askToForget(id, element) {
  return attempt(id, async () => {
    const memory = await json(`memories/${id}`);
    const subject = { memory, ids: [id, memory.id], element };
    await (memory.lines.length > 1 ? chooseLines(subject) : confirm(subject));
  });
}

function chooseLines(subject) {
  const { lines } = subject.memory;
  const boxes = lines.map(() =>
    h("input", { type: "checkbox", onchange: () => (all.checked = boxes.every((box) => box.checked)) }),
  );
  const all = h("input", { type: "checkbox", onchange: () => boxes.forEach((box) => (box.checked = all.checked)) });
  const choice = (box, text) => h("label.toggle", null, box, h("span", { dir: "auto" }, text));
  const choices = h(
    "fieldset.choices",
    null,
    h("legend", null, "Which lines should be forgotten?"),
    choice(all, h("strong", null, "All of them")),
    boxes.map((box, at) => choice(box, lines[at])),
  );
  const next = async () => {
    const chosen = lines.filter((_, at) => boxes[at].checked);
    if (!chosen.length) throw new Error("Choose at least one line.");
    await confirm(subject, all.checked ? undefined : chosen);
  };
  inPlace(subject.element, choices, h("button.primary", null, "Continue"), next, { beside: true });
  all.focus();
}

async function confirm(subject, lines, warning) {
  const asked = { ids: [subject.memory.id], lines };
  const plan = await forget({ ...asked, dry_run: true });
  if (!plan.forgotten) return tell({ ids: subject.ids });
  const erase = async () => {
    try {
      finish(subject, await forget({ ...asked, confirmation: plan.confirmation }));
    } catch (error) {
      if (error.status !== 409) throw error;
      await confirm(subject, lines, CHANGED);
    }
  };
  const content = [warning && h("p.problem", { role: "alert" }, warning), describe(plan, subject.memory)];
  const cancel = inPlace(subject.element, content, h("button.danger", null, "Forget"), erase, { beside: true });
  cancel.focus();
  announce(question(plan));
}

function question({ forgotten, trimmed }) {
  if (!trimmed.length) return `Forget ${format.memories(forgotten)} for good?`;
  const others = forgotten > 1 ? ` and ${format.count(forgotten - 1, "other")}` : "";
  return `Forget this part of 1 memory${others} for good? The rest of it stays.`;
}

function describe(plan, { earlier_versions }) {
  const row = (memory) => {
    const kind = earlier_versions.some(({ id }) => id === memory.id) ? "An earlier version" : kindOf(memory).title;
    const text = memory === plan.memories[0] && plan.trimmed.length ? memory.text : format.clipped(memory.text, 200);
    return h("li", null, h("p", { dir: "auto" }, text), h("small", null, `${kind} · ${format.date(memory.timestamp)}`));
  };
  const unlisted = plan.forgotten - MOST_LISTED;
  return [
    h("p.question", null, question(plan)),
    h(
      "ul.going",
      { "aria-label": "What will go", tabindex: 0 },
      plan.memories.slice(0, MOST_LISTED).map(row),
      unlisted > 0 && h("li", null, `And ${format.number(unlisted)} more.`),
    ),
  ];
}

function finish(subject, { forgotten, ids, trimmed: [rest], lingers }) {
  tell({ ids: [...subject.ids, ...ids], trimmed: rest && { memory: rest, ids: subject.ids } });
  announce(rest ? "Forgotten. The rest stays." : `Forgot ${format.memories(forgotten)}.`);
  if (lingers) notify("error", "It is forgotten.", "The store is busy, so its files are still being cleared.");
}

function tell(news) {
  otherTabs.postMessage(news);
  show(news);
}

function show({ ids, trimmed }) {
  if (trimmed) publish("trimmed", trimmed);
  publish("forgotten", ids);
}

otherTabs.onmessage = ({ data }) => show(data);
