// What the browser keeps: settings for good, the key until it is lost, and the conversation while its tab is open.

export const userId = new URLSearchParams(location.search).get("user_id") || null;

const store = (storage, prefix, defaults = {}) => ({
  get: (name) => JSON.parse(storage.getItem(prefix + name)) ?? defaults[name] ?? null,
  set: (name, value) => storage.setItem(prefix + name, JSON.stringify(value ?? null)),
});

export const preferences = store(localStorage, "clarion.", { theme: "system", pushToTalk: false, speakTyped: true });
export const tab = store(sessionStorage, `clarion.${userId ?? "default"}.`, { offRecord: false, outbox: [] });

/** `crypto.randomUUID` would need a secure address. */
export function newId(prefix) {
  const random = crypto.getRandomValues(new Uint32Array(4));
  return `${prefix}_${Array.from(random, (part) => part.toString(16)).join("")}`;
}
