// Strings become text nodes and nothing is parsed as markup, so stored text stays text.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** h("p.note", {title: "…"}, "text", child): the attributes are optional. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  return filled(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, children);
}

export function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export const byId = (id) => document.getElementById(id);

// Times arrive in the store's zone, and are shown in it, whatever the browser's is.
const day = (iso) => new Date(`${iso.slice(0, 10)}T00:00Z`);
const DATE = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" });

export const date = (iso) => DATE.format(day(iso));
export const dateTime = (iso) => `${date(iso)}, ${iso.slice(11, 16)}`;
export const daysBetween = (from, to) => Math.round((day(to) - day(from)) / 86_400_000);
export const words = (name) => name.replaceAll("_", " ");
export const signed = (value, digits = 2) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(digits);
