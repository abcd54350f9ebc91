// Builds elements. Strings always become text, never markup.

const SVG = "http://www.w3.org/2000/svg";
const present = (child) => child || child === 0;

function build(element, classes, attributes, children) {
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (value === true && !name.startsWith("aria-")) element.setAttribute(name, "");
    else if (value != null && (value !== false || name.startsWith("aria-"))) element.setAttribute(name, value);
  }
  return fill(element, children);
}

/** `h("p.note", {title: "…", onclick}, "text", child)`. False and null children are left out. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, attributes, children);
}

export function svg(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS(SVG, tag), classes, attributes, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(present));
  return element;
}

export const icon = (name) =>
  svg("svg.icon", { "aria-hidden": true }, svg("use", { href: `static/icons.svg#${name}` }));

/** Its label is hidden by the style sheet where there is no room, so the name is given twice. */
export const button = (picture, label, onclick, attributes) =>
  h(
    "button.quiet",
    { type: "button", "aria-label": label, title: label, onclick, ...attributes },
    icon(picture),
    h("span.label", null, label),
  );

export function iconButton(picture, label, onclick) {
  return h("button.quiet.round", { type: "button", "aria-label": label, title: label, onclick }, icon(picture));
}

/** What a view shows when it has nothing else. */
export const emptyState = (picture, title, text, ...actions) =>
  h("div.empty", null, icon(picture), h("h2", null, title), h("p", null, text), h("div.actions", null, actions));

/** `choices` are [value, label] pairs. */
export function setOptions(select, choices, chosen) {
  fill(
    select,
    choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );
  return select;
}

/** Shows a modal dialog, which leaves the page when it is closed. */
export function dialog(title, ...children) {
  const close = iconButton("close", "Close", () => element.close());
  const heading = h("header", null, h("h2", null, title), close);
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() }, heading, children);
  document.body.append(element);
  element.showModal();
  return element;
}
