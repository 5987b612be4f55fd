// Building the page. Strings always become text nodes, so nothing from a file is ever read as HTML.

export const $ = (selector, within = document) => within.querySelector(selector);

/** An element, from "tag.class.class", attributes and children. Attributes such as "--x" set styles. */
export function el(description, attributes = {}, ...children) {
  const [tag, ...classes] = description.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  fill(element, ...children);
  return element;
}

/** Replace an element's children. Arrays are flattened, and null and false are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
}

export function fillSelect(select, options, chosen) {
  fill(select, options.map(([value, text]) => el("option", { value }, text)));
  select.value = chosen;
}
