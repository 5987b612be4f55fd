// The keyboard. A shortcut presses the visible button that names it in aria-keyshortcuts.
import { $ } from "./dom.js";

let inUse = false; // so that the focus does not jump about under a mouse or a finger
let tabbed = false; // a control keeps the focus, and a menu its keys, only if Tab led there

const legalCards = () => [...document.querySelectorAll(".hand button.legal")];
const usable = (button) => !button.disabled && button.offsetParent !== null;

/** `otherKeys` maps keys to actions, which return true if they applied. */
export function listenToKeys(otherKeys) {
  addEventListener("pointerdown", () => (inUse = tabbed = false));
  addEventListener("keydown", (event) => {
    inUse = true;
    tabbed ||= event.key === "Tab";
    if (event.ctrlKey || event.metaKey || event.altKey || $("dialog[open]")) return;
    if (event.target.matches("select")) {
      if (tabbed && !["ArrowLeft", "ArrowRight"].includes(event.key)) return;
      if (event.key.startsWith("Arrow")) event.preventDefault();
      releaseFocus();
    }
    // A held key must not play card after card.
    const held = event.repeat && ["Enter", " "].includes(event.key);
    if (held || chooseCard(event.key) || press(event.key) || otherKeys[event.key]?.()) event.preventDefault();
  });
}

/** Take the focus from a control that has done its work. */
export function releaseFocus() {
  tabbed = false;
  document.activeElement.blur();
  restoreFocus();
}

/** Put the focus where the person's next move is, unless they have put it elsewhere. */
export function restoreFocus() {
  const active = document.activeElement;
  const idle = active === document.body || active.offsetParent === null || active.matches(".card:not(.legal)");
  if (inUse && (idle || !(tabbed || active.matches(".legal, #result *")))) (legalCards()[0] ?? [$("#go-on")].find(usable))?.focus();
}

function chooseCard(key) {
  const cards = legalCards();
  const at = cards.indexOf(document.activeElement);
  const target = { ArrowLeft: Math.max(at, 0) - 1, ArrowRight: at + 1, Home: 0, End: -1 }[key];
  if (target === undefined || !cards.length) return false;
  cards.at(target % cards.length).focus();
  return true;
}

function press(key) {
  const named = (button) => button.getAttribute("aria-keyshortcuts").toLowerCase() === key.toLowerCase();
  const button = [...document.querySelectorAll("[aria-keyshortcuts]")].filter(usable).find(named);
  button?.click();
  return button !== undefined;
}
