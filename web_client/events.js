// What one part of the page tells the others.
//   edited ({memory, ids}), trimmed ({memory: what stays, ids: what it was}), forgotten (ids), recalled (memories),
//   traced (trace), session (the server's), record (whether off), identity (/whoami), ended (the sign-in),
//   preference (name)

const target = new EventTarget();
const last = new Map();

export function publish(name, detail) {
  last.set(name, detail);
  target.dispatchEvent(new CustomEvent(name, { detail }));
}

export const subscribe = (name, listener) => target.addEventListener(name, (event) => listener(event.detail));
export const latest = (name) => last.get(name);
