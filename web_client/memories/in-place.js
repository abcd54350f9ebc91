// A small form where a memory is shown.

import { h } from "../dom.js";

const openers = new WeakMap(); // where the focus goes back to, even after several steps

/**
 * Shows it in place of `element`, or `beside` it, and returns its Cancel button. It closes once `work` is done. If
 * that fails the form stays, so nothing typed is lost.
 */
export function inPlace(element, content, submit, work, { beside = false } = {}) {
  const parent = element.parentElement;
  const earlier = parent.querySelector(".in-place");
  const opener = earlier?.contains(document.activeElement) ? openers.get(earlier) : document.activeElement;
  const problem = h("p.problem", { role: "alert" });
  const close = () => {
    if (!form.parentElement && parent.querySelector(".in-place")) return; // `work` has put up the next step
    form.remove();
    element.hidden = false;
    (opener.isConnected ? opener : parent).focus();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = true;
    work()
      .then(close, (error) => (problem.textContent = error.message))
      .finally(() => (form.ariaBusy = false));
  };
  const onkeydown = (event) => {
    if (event.key !== "Escape") return;
    event.stopPropagation();
    close();
  };
  const cancel = h("button", { type: "button", onclick: close }, "Cancel");
  const form = h("form.in-place", { onsubmit, onkeydown }, content, problem, h("div.actions", null, cancel, submit));
  openers.set(form, opener);
  earlier?.remove();
  element.hidden = !beside;
  element.after(form);
  form.scrollIntoView({ block: "nearest" });
  return cancel;
}
