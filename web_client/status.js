// What shows in every view: who is signed in, and whether the conversation is off the record.

import { fill, h, icon } from "./dom.js";
import { subscribe } from "./events.js";
import { tab, userId } from "./storage.js";

function showIdentity({ user_id, signed_in }) {
  const who = document.querySelector("#who");
  who.hidden = !signed_in && !userId;
  who.title = user_id;
  fill(who, signed_in ? "Signed in as " : "User ", h("strong", null, user_id));
}

function showRecord() {
  const deep = tab.get("deep");
  const provider = deep && deep !== "none" && ` The provider of the deep model (${deep}) still receives it.`;
  const words = h("p", null, h("strong", null, "Off the record."), " Clarion keeps nothing that you say.", provider);
  fill(document.querySelector("#off-record"), tab.get("offRecord") && [icon("hidden"), words]);
}

export function showStatus() {
  subscribe("identity", showIdentity);
  subscribe("record", showRecord);
  showRecord();
}
