// Correcting and pinning a memory, wherever it is shown.
// A memory that was only just captured is known by a provisional id too, so the events carry every id.

import { json } from "../api.js";
import { h } from "../dom.js";
import { publish } from "../events.js";
import { announce, notify } from "../notices.js";
import { inPlace } from "./in-place.js";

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

export const pin = (id, pinned) => attempt(id, () => edit(id, { pinned }, pinned ? "Pinned." : "Unpinned."));

async function edit(id, body, done) {
  const memory = await json(`memories/${id}`, { method: "PATCH", body });
  publish("edited", { memory, ids: [id, memory.id] });
  announce(done);
}

/** Tells the user if it fails. */
export async function attempt(id, work) {
  try {
    return await work();
  } catch (error) {
    if (error.status === 404) publish("forgotten", [id]);
    else notify("error", "That did not work.", error.message);
  }
}
