// Correcting, pinning and forgetting a memory, wherever it is shown.
// A memory that was only just captured is known by a provisional id too, so the events carry every id.

import { json } from "../api.js";
import { h } from "../dom.js";
import { publish } from "../events.js";
import { announce, notify } from "../notices.js";

/** Shows an editor in place of `element`. */
export async function correct(id, element) {
  const memory = await attempt(id, () => json(`memories/${id}`)); // a reply may have quoted only a part
  if (!memory || element.hidden) return;
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    text.form.requestSubmit();
  };
  const text = h(
    "textarea",
    { "aria-label": "The memory's text", required: true, dir: "auto", onkeydown },
    memory.text,
  );
  inPlace(element, text, h("button.primary", null, "Save"), async () => {
    if (text.value.trim() !== memory.text) await edit(id, { text: text.value.trim() }, "Corrected.");
  });
  text.focus();
  text.setSelectionRange(text.value.length, text.value.length);
}

export function askToForget(id, element) {
  const question = h("p", null, "Forget this for good? Its earlier versions, and replies that drew on it, go too.");
  const confirm = h("button.danger", null, "Forget");
  inPlace(
    element,
    question,
    confirm,
    async () => {
      const { ids } = await json("forget", { method: "POST", body: { ids: [id] } });
      publish("forgotten", [id, ...ids]);
      announce("Forgotten.");
    },
    { beside: true },
  );
  confirm.previousSibling.focus();
}

export const pin = (id, pinned) => attempt(id, () => edit(id, { pinned }, pinned ? "Pinned." : "Unpinned."));

async function edit(id, body, done) {
  const memory = await json(`memories/${id}`, { method: "PATCH", body });
  publish("edited", { memory, ids: [id, memory.id] });
  announce(done);
}

async function attempt(id, work) {
  try {
    return await work();
  } catch (error) {
    if (error.status === 404) publish("forgotten", [id]);
    else notify("error", "That did not work.", error.message);
  }
}

/** A small form in place of `element`, or under it. If `work` fails the form stays, so nothing typed is lost. */
function inPlace(element, content, submit, work, { beside = false } = {}) {
  const [opener, parent] = [document.activeElement, element.parentElement];
  const problem = h("p.problem", { role: "alert" });
  const close = () => {
    form.remove();
    element.hidden = false;
    (opener.isConnected ? opener : parent).focus();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    work().then(close, (error) => (problem.textContent = error.message));
  };
  const onkeydown = (event) => {
    if (event.key !== "Escape") return;
    event.stopPropagation();
    close();
  };
  const cancel = h("button", { type: "button", onclick: close }, "Cancel");
  const form = h("form.in-place", { onsubmit, onkeydown }, content, problem, h("div.actions", null, cancel, submit));
  parent.querySelector(".in-place")?.remove();
  element.hidden = !beside;
  element.after(form);
}
