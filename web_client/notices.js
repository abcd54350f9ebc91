// Tells the user what went wrong and what to do about it.

import { h, iconButton } from "./dom.js";

const shown = new Map();

/** Replaces any notice on the same subject. One that is `waiting` goes away by itself, so it has no close button. */
export function notify(subject, title, advice, { waiting = false } = {}) {
  if (shown.get(subject)?.textContent === `${title} ${advice}`) return;
  dismiss(subject);
  const notice = h(
    waiting ? "div.notice.waiting" : "div.notice",
    null,
    h("p", null, h("strong", null, title), " ", advice),
    !waiting && iconButton("close", "Dismiss", () => dismiss(subject)),
  );
  shown.set(subject, notice);
  document.querySelector("#notices").append(notice);
}

export function dismiss(subject) {
  shown.get(subject)?.remove();
  shown.delete(subject);
}

/** For screen readers alone. */
export function announce(text) {
  document.querySelector("#announcer").replaceChildren(h("p", null, text));
}
