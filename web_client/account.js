// Whose page this is. It serves one sign-in: when that ends, in any tab, the page is wiped and loaded afresh.

import { latest, publish } from "./events.js";
import { askForKey } from "./signin.js";
import { newId, preferences, tab } from "./storage.js";

const OWNER = "clarion.owner";
const LOST = { revoked: "That key was revoked. Ask for a new one.", unknown: "That key was not accepted." };
const NEVER = new Promise(() => {});

export const key = preferences.get("key");
if (key && !preferences.get("signIn")) preferences.set("signIn", newId("in")); // kept by a version that had no such ids
/** Names this browser's use of the key, so that the server can end its sockets and no other device's. */
export const signIn = preferences.get("signIn");
export const credentials = key ? { Authorization: `Bearer ${key}` } : {};

let ended = false;

/** The server has said who this is. */
export function accept(identity) {
  if (isStale() || (tab.get("user") ?? identity.user_id) !== identity.user_id) return startAfresh();
  tab.set("user", identity.user_id);
  publish("identity", identity);
}

/** The server wants another key. `status` is its word for why. Never resolves, so that nothing carries on. */
export function refuse(status) {
  if (isStale()) startAfresh();
  else if (key) changeKey(null, status === "revoked" ? "revoked" : "unknown");
  else if (latest("identity"))
    startAfresh(); // the server has just got its first key
  else askForKey(LOST[preferences.get("keyLost")], changeKey);
  return NEVER;
}

export function signOut() {
  const headers = { ...credentials, "Content-Type": "application/json" };
  const body = JSON.stringify({ sign_in: signIn });
  fetch("sign-out", { method: "POST", headers, body, keepalive: true }).catch(() => {}); // the key goes regardless
  changeKey(null);
}

function changeKey(to, lost) {
  preferences.set("keyLost", lost);
  preferences.set("signIn", to && newId("in"));
  preferences.set("key", to);
  startAfresh();
}

function isStale() {
  return preferences.get("key") !== key || preferences.get("signIn") !== signIn;
}

/** The old page stays up until the server sends the new one, which may be never, so it is emptied first. */
function startAfresh() {
  if (ended) return NEVER;
  ended = true;
  publish("ended");
  document.body.hidden = true;
  for (const each of document.querySelectorAll("main > section, dialog, #announcer > *")) each.remove();
  sessionStorage.clear();
  history.replaceState(null, "", location.href.replace(/(#\/\w+)\/.*/, "$1")); // less any memory's id
  location.reload();
  return NEVER;
}

// The tab may have been away, or unloaded, when the sign-in changed.
if (sessionStorage.getItem(OWNER) !== String(signIn)) sessionStorage.clear();
sessionStorage.setItem(OWNER, signIn);
for (const name of ["storage", "pageshow", "visibilitychange"])
  addEventListener(name, () => isStale() && startAfresh());
