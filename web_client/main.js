// Shows the view that the address names. Each is loaded when first wanted, and then kept, so a call outlives its view.

import { watchKey } from "./api.js";
import { notify } from "./notices.js";
import { applyTheme, openSettings } from "./settings.js";
import { showStatus } from "./status.js";

const VIEWS = {
  talk: { title: "Clarion", load: () => import("./talk/view.js") },
  memories: { title: "Memory · Clarion", load: () => import("./memories/view.js") },
  traces: { title: "Latency · Clarion", load: () => import("./traces/view.js") },
};
const main = document.querySelector("main");
const opened = new Map();

async function route() {
  const asked = location.hash;
  const [, first, id] = asked.split("/");
  const name = Object.hasOwn(VIEWS, first) ? first : "talk";
  document.title = VIEWS[name].title;
  for (const link of document.querySelectorAll("[data-view]")) {
    link.setAttribute("aria-current", link.dataset.view === name && "page");
  }
  const view = await VIEWS[name].load().catch((error) => {
    notify("view", "This view could not be loaded.", "Check that the server is running, and reload the page.");
    throw error;
  });
  if (location.hash !== asked) return;
  if (!opened.has(name)) main.append(view.element);
  opened.set(name, view);
  for (const each of opened.values()) {
    each.element.hidden = each !== view;
    if (each !== view) each.hide?.();
  }
  document.body.dataset.showing = name;
  view.show?.(id);
}

applyTheme();
showStatus();
watchKey();
document.querySelector("#open-settings").addEventListener("click", openSettings);
addEventListener("hashchange", route);
route();
