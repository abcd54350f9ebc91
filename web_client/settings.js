// The settings dialog.

import { key, signOut } from "./account.js";
import { dialog, h, setOptions } from "./dom.js";
import { latest, publish, subscribe } from "./events.js";
import { preferences } from "./storage.js";

const THEMES = [
  ["system", "Same as the system"],
  ["light", "Light"],
  ["dark", "Dark"],
];

export function applyTheme() {
  document.documentElement.dataset.theme = preferences.get("theme");
}

subscribe("preference", applyTheme);

export async function openSettings() {
  const offered = latest("session")?.clarion;
  const devices = (await navigator.mediaDevices?.enumerateDevices()) ?? [];
  // Browsers name the microphones only once one has been allowed.
  const named = devices.filter(({ kind, label, deviceId }) => kind === "audioinput" && label && deviceId !== "default");
  const microphones = [["", "System default"], ...named.map((device) => [device.deviceId, device.label])];
  const fields = [
    choice("microphone", "Microphone", microphones, !named.length && "Start talking once to see the others."),
    offered &&
      choice(
        "voice",
        "Voice",
        offered.voices.map((name) => [name, name]),
      ),
    offered && deepModels(offered.deep_models),
    choice("theme", "Appearance", THEMES),
    toggle("pushToTalk", "Push to talk", "Listen only while the talk button or the space bar is held."),
    toggle("speakTyped", "Speak replies to typed messages"),
    key && h("button", { onclick: signOut }, "Sign out"),
  ];
  dialog("Settings", h("div.fields", null, fields));
}

function deepModels(names) {
  const hint =
    names.length > 1
      ? "It continues the first response, and is sent your words and the memories recalled."
      : "Start the server with --deep to add one.";
  return choice(
    "deep",
    "Deep model",
    names.map((name) => [name, name === "none" ? "None: local only" : name]),
    hint,
  );
}

function change(name, value) {
  preferences.set(name, value);
  publish("preference", name);
}

function choice(name, label, choices, hint) {
  const select = h("select", { name, onchange: () => change(name, select.value) });
  return h("label", null, label, setOptions(select, choices, preferences.get(name)), hint && h("small", null, hint));
}

function toggle(name, label, hint) {
  const onchange = (event) => change(name, event.target.checked);
  const box = h("input", { type: "checkbox", name, checked: preferences.get(name), onchange });
  return h("label.toggle", null, box, h("span", null, label, hint && h("small", null, hint)));
}
