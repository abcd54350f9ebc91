// The server's HTTP API, as this page's user.

import { dismiss, notify } from "./notices.js";
import { signIn } from "./signin.js";
import { preferences, userId } from "./storage.js";

const RETRY_MS = 1000;
export const UNREACHABLE = "Clarion cannot be reached. Check that the server is running, and try again.";

export function address(path, query) {
  const url = new URL(path, document.baseURI);
  for (const [name, value] of Object.entries({ user_id: userId, ...query })) {
    if (value != null && value !== "") url.searchParams.set(name, value);
  }
  return url;
}

export function credentials() {
  const key = preferences.get("key");
  return key ? { Authorization: `Bearer ${key}` } : {};
}

/** Waits for a key or for the models where it must. Other failures throw an error that is fit to show. */
export async function request(path, { method = "GET", query, body, signal } = {}) {
  for (;;) {
    const headers = { ...credentials(), ...(body && { "Content-Type": "application/json" }) };
    const options = { method, headers, signal, body: body && JSON.stringify(body), cache: "no-store" };
    const response = await fetch(address(path, query), options).catch((error) => {
      dismiss("loading");
      throw signal?.aborted ? error : new Error(UNREACHABLE);
    });
    const failure = response.ok ? null : await response.json().catch(() => ({}));
    if (failure?.status === "loading") {
      dismiss("connection");
      const advice = "This takes a few seconds, or some minutes the first time. The page will carry on by itself.";
      notify("loading", "Clarion is loading its models.", advice, { waiting: true });
      await new Promise((resume) => setTimeout(resume, RETRY_MS));
      continue;
    }
    dismiss("loading");
    if (response.ok) return response;
    if (response.status !== 401) throw refusal(response.status, failure);
    await signIn();
  }
}

export const json = async (path, options) => (await request(path, options)).json();

/** Resolves once the server is warm and accepts this user. */
export const ready = () => request("traces", { query: { limit: 0 } });

export function refusal(status, { detail }) {
  return Object.assign(new Error(typeof detail === "string" ? detail : `The server answered ${status}.`), { status });
}
