// Asks for a key, once however many requests are waiting for it.

import { dialog, h } from "./dom.js";
import { preferences } from "./storage.js";

let asking = null;

export function signIn() {
  asking ??= new Promise(ask).finally(() => (asking = null));
  return asking;
}

export function signOut() {
  preferences.set("key", null);
  sessionStorage.clear();
  location.reload();
}

function ask(done) {
  // A key also travels as a socket subprotocol, which can hold only these characters.
  const pattern = String.raw`\s*[\w.~+\-]+\s*`;
  const key = h("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "current-password",
    pattern,
  });
  const refused = preferences.get("key") && h("p.problem", { role: "alert" }, "That key was not accepted.");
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
    refused,
    h("button.primary", null, "Sign in"),
  );
  const box = dialog("Sign in", form);
  box.querySelector("header button").remove();
  box.addEventListener("cancel", (event) => event.preventDefault());
  box.addEventListener("close", done);

  function submit(event) {
    event.preventDefault();
    preferences.set("key", key.value.trim());
    box.close();
  }
}
