// The talk button: a switch, or in push to talk a button to hold. Its halo shows the live level.

import { h, icon } from "../dom.js";
import { preferences } from "../storage.js";

const TAP_MS = 300; // a shorter press stays down until the next, for those who cannot hold one
const pushToTalk = () => preferences.get("pushToTalk");

export function talkButton(call) {
  let pressedAt = -Infinity;
  let frame = null;
  let level = 0;

  function press() {
    if (call.held) return call.release();
    pressedAt = performance.now();
    call.hold();
  }

  function letGo() {
    if (performance.now() - pressedAt > TAP_MS) call.release();
  }

  const halo = h("span.halo");
  const element = h(
    "button.talk-button",
    {
      type: "button",
      onclick(event) {
        if (!pushToTalk()) call.microphone.on ? call.hangUp() : call.listen();
        else if (!event.detail) press(); // from the Enter key or a screen reader
      },
      onpointerdown(event) {
        if (!pushToTalk() || event.button) return;
        element.setPointerCapture(event.pointerId);
        press();
      },
      onlostpointercapture: letGo,
      oncontextmenu: (event) => pushToTalk() && event.preventDefault(),
    },
    halo,
    h("span.disc", null, icon("microphone")),
  );

  // It is ours even on another button: the last one clicked keeps the focus, and that may be Off the record.
  const isOurSpace = ({ code, target }) =>
    code === "Space" && pushToTalk() && element.checkVisibility() && !target.closest("input, textarea, select, dialog");
  addEventListener("keydown", (event) => {
    if (!isOurSpace(event)) return;
    event.preventDefault();
    if (!event.repeat) press();
  });
  addEventListener("keyup", (event) => {
    if (!isOurSpace(event)) return;
    event.preventDefault();
    letGo();
  });
  addEventListener("blur", () => call.release());

  function animate() {
    const { state, speaker, microphone } = call;
    const active = ["listening", "hearing", "speaking"].includes(state);
    const now = state === "speaking" ? speaker.level() : microphone.level();
    level = active ? Math.max(now, level * 0.88) : 0;
    halo.style.setProperty("--level", level.toFixed(2));
    frame = active ? requestAnimationFrame(animate) : null;
  }

  function update() {
    const [on, labels] = pushToTalk()
      ? [call.held, ["Hold to talk", "Finish talking"]]
      : [call.microphone.on, ["Start talking", "Stop talking"]];
    element.title = element.ariaLabel = labels[Number(on)];
    element.classList.toggle("on", on);
    frame ??= requestAnimationFrame(animate);
  }

  return { element, update };
}
