// The dialog that asks for a key.

import { dialog, h } from "./dom.js";

let box = null;

/** Asks once, however many requests were refused. `problem` is what was wrong with the last key. */
export function askForKey(problem, onKey) {
  if (box) return;
  // A key also travels as a socket subprotocol, which can hold only these characters.
  const pattern = String.raw`\s*[\w.~+\-]+\s*`;
  const key = h("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "current-password",
    pattern,
  });
  const form = h(
    "form.fields",
    { onsubmit: submit },
    h(
      "p.muted",
      null,
      "This server needs a key. Its owner makes one with ",
      h("code", null, "clarion key create"),
      ".",
    ),
    h("label", null, "Key", key),
    problem && h("p.problem", { role: "alert" }, problem),
    h("button.primary", null, "Sign in"),
  );
  box = dialog("Sign in", form);
  box.querySelector("header button").remove();
  box.addEventListener("cancel", (event) => event.preventDefault());
  // A browser closes it all the same at a second Escape.
  box.addEventListener("close", () => {
    box = null;
    askForKey(problem, onKey);
  });

  function submit(event) {
    event.preventDefault();
    onKey(key.value.trim());
  }
}
