// The Talk view: captions above, and the controls below.

import { INSECURE } from "../audio/microphone.js";
import { button, h, icon } from "../dom.js";
import { notify } from "../notices.js";
import { newId, preferences } from "../storage.js";
import { Call } from "./call.js";
import { talkButton } from "./talk-button.js";
import { Transcript } from "./transcript.js";

const LONGEST_MESSAGE = 20000;
const STATES = {
  offline: "Connecting",
  idle: "Press to talk",
  listening: "Listening",
  hearing: "Listening",
  thinking: "Thinking",
  speaking: "Speaking",
  muted: "Muted",
};
// A statement only begins the sentence: an example, once sent, would be remembered as true.
const SUGGESTIONS = [
  ["Tell it something", "My name is…"],
  ["Leave yourself a note", "Remember that…"],
  ["Ask for it back, any day", "What do you know about me?"],
];

const welcome = h(
  "div.welcome",
  null,
  h("img", { src: "static/logo.svg", alt: "", width: 56, height: 56 }),
  h("h2", null, "Say it once."),
  h("p.muted", null, "Clarion remembers what you tell it. Press the microphone and talk, or type below."),
  h(
    "div.suggestions",
    null,
    SUGGESTIONS.map(([why, words]) =>
      h("button", { onclick: () => suggest(words) }, h("small", null, why), `“${words}”`),
    ),
  ),
);
const transcript = new Transcript(welcome);
const call = new Call({ onEvent: (event) => transcript.receive(event), onChange: update });
const talk = talkButton(call);
const status = h("p.status");
const message = h("textarea", {
  rows: 1,
  dir: "auto",
  "aria-label": "Message",
  enterkeyhint: "send",
  oninput: update,
  onkeydown(event) {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) submit(event);
  },
});
const send = h("button.primary.round", { "aria-label": "Send", title: "Send" }, icon("send"));
const stop = button("stop", "Stop", () => call.interrupt(), { "aria-label": "Stop the reply" });
const mute = button("muted", "Mute", () => {
  call.microphone.muted = !call.microphone.muted;
  update();
});
const offRecord = button("hidden", "Off the record", () => {
  call.record.toggle();
  update();
});
const restart = button("plus", "New", startAfresh, { "aria-label": "New conversation", title: "New conversation" });
const dock = h(
  "form.dock",
  { onsubmit: submit },
  talk.element,
  h("div.compose", null, message, send),
  h("div.tools", null, status, stop, mute, offRecord, restart),
);
let drawn = "";

export const element = h("section.talk", null, h("h1.unseen", null, "Talk"), transcript.element, dock);

function update() {
  const { state, microphone, held } = call;
  const [unrecorded, pushToTalk, typed] = [call.record.off, preferences.get("pushToTalk"), message.value.trim()];
  // This is called for every piece of audio, and seldom has anything to do.
  const now = [state, microphone.on, microphone.muted, held, unrecorded, pushToTalk, !typed].join();
  if (now === drawn) return;
  drawn = now;
  dock.dataset.state = state;
  dock.classList.toggle("unrecorded", unrecorded);
  status.textContent = state === "idle" && pushToTalk ? "Hold to talk" : STATES[state];
  message.placeholder = unrecorded ? "Off the record: not kept" : "Type a message";
  send.disabled = !typed || state === "offline";
  restart.disabled = state === "offline";
  stop.hidden = !["thinking", "speaking"].includes(state);
  mute.hidden = !microphone.on;
  mute.ariaPressed = microphone.muted;
  offRecord.ariaPressed = unrecorded;
  document.querySelector("#live").hidden = !microphone.on || microphone.muted;
  talk.update();
}

function submit(event) {
  event?.preventDefault();
  if (send.disabled) return;
  const text = message.value.trim();
  if (text.length > LONGEST_MESSAGE) {
    return notify(
      "error",
      "That message is too long.",
      "The most is 20,000 characters. Import it as a file in Memory.",
    );
  }
  call.type(text.toWellFormed());
  message.value = "";
  update();
}

function suggest(words) {
  message.value = words.replace("…", " ");
  message.focus();
  update();
  if (words.endsWith("?")) submit();
}

function startAfresh() {
  call.interrupt();
  call.update({ clarion: { conversation_id: newId("conv") } });
  transcript.clear();
}

addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && !element.hidden && !stop.hidden && !target.closest("dialog")) call.interrupt();
});
if (!isSecureContext) notify("microphone", ...INSECURE);
update();
call.connection.connect();
