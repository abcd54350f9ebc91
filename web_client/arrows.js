// Makes a long list of links one stop for the Tab key. The arrow keys move within it.

const STEPS = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };

/** The links must have a tabindex of -1. Returns a function that gives the one that Tab lands on. */
export function arrowKeys(list) {
  const stop = () => list.querySelector("a[tabindex='0']");
  const moveTo = (link) => {
    stop()?.setAttribute("tabindex", -1);
    link?.setAttribute("tabindex", 0);
  };
  new MutationObserver(() => stop() ?? moveTo(list.querySelector("a"))).observe(list, {
    childList: true,
    subtree: true,
  });
  list.addEventListener("keydown", (event) => {
    if (!STEPS[event.key] || event.altKey || event.metaKey) return;
    const links = [...list.querySelectorAll("a")];
    const next = links[links.indexOf(event.target) + STEPS[event.key]];
    if (!next) return;
    event.preventDefault();
    moveTo(next);
    next.focus();
  });
  return stop;
}
