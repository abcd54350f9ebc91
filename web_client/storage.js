// What the browser keeps: settings for good, and the conversation for as long as its tab is open.

export const userId = new URLSearchParams(location.search).get("user_id") || null;

const store = (storage, prefix, defaults) => ({
  get: (name) => JSON.parse(storage.getItem(prefix + name)) ?? defaults[name] ?? null,
  set: (name, value) => storage.setItem(prefix + name, JSON.stringify(value ?? null)),
});

export const preferences = store(localStorage, "clarion.", { theme: "system", pushToTalk: false, speakTyped: true });
export const tab = store(sessionStorage, `clarion.${userId ?? "default"}.`, { offRecord: false });
