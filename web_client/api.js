// The server's HTTP API, as this page's user.

import { accept, credentials, refuse } from "./account.js";
import { dismiss, notify } from "./notices.js";
import { userId } from "./storage.js";

const RETRY_MS = 1000;
const RECHECK_MS = 3000;
export const UNREACHABLE = "Clarion cannot be reached. Check that the server is running, and try again.";

const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

export function address(path, query) {
  const url = new URL(path, document.baseURI);
  for (const [name, value] of Object.entries({ user_id: userId, ...query })) {
    if (value != null && value !== "") url.searchParams.set(name, value);
  }
  return url;
}

/** Waits for the models where it must, and never settles if a key is needed. Other errors are fit to show. */
export async function request(path, { method = "GET", query, body, signal } = {}) {
  for (;;) {
    const headers = { ...credentials, ...(body && { "Content-Type": "application/json" }) };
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
      await pause(RETRY_MS);
      continue;
    }
    dismiss("loading");
    if (response.ok) return response;
    if (response.status === 401) return refuse(failure.status);
    throw refusal(response.status, failure);
  }
}

export const json = async (path, options) => (await request(path, options)).json();

/** Resolves once the server is warm and accepts this user. */
export const ready = () => json("whoami").then(accept);

/** A tab that has no socket would not otherwise learn that its key has been revoked. */
export async function watchKey() {
  for (;;) {
    await ready().catch(() => {}); // the views say when the server cannot be reached
    await pause(RECHECK_MS);
  }
}

export function refusal(status, { detail }) {
  return Object.assign(new Error(typeof detail === "string" ? detail : `The server answered ${status}.`), { status });
}
