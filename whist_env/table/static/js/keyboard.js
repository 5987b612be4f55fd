// The keyboard and the focus. A shortcut presses the visible button that names it in aria-keyshortcuts.
import { $ } from "./dom.js";

const ACROSS = ["ArrowLeft", "ArrowRight"];
let inUse = false; // so that the focus does not jump about under a mouse or a finger
let tabbed = false; // a control keeps the focus, and a menu its keys, only if Tab led there
let before = null; // what had the focus before the latest click or key outside a dialog

const usable = (element) => !element.disabled && element.offsetParent !== null;
const every = (selector) => [...document.querySelectorAll(selector)].filter(usable);

/** `otherKeys` maps keys to actions, which return true if they applied. */
export function listenToKeys(otherKeys) {
  addEventListener("pointerdown", ({ target }) => {
    if (target.closest("dialog, #alert")) return;
    before = document.activeElement;
    inUse = tabbed = false;
  });
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    inUse = true;
    if (event.ctrlKey || event.metaKey || event.altKey || $("dialog[open]")) return;
    tabbed ||= key === "Tab";
    before = target;
    const inMenu = target.matches("select");
    if (inMenu && tabbed && !ACROSS.includes(key)) return;
    // A held key must not play card after card, or deal after deal.
    const held = event.repeat && (key === "Enter" || key.length === 1);
    const used = held || choose(key) || press(key) || otherKeys[key]?.();
    if (used || (inMenu && ACROSS.includes(key))) event.preventDefault();
    if (used && inMenu) target.blur();
  });
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.addEventListener("close", () => dialog.returnValue || giveBackFocus());
  }
}

/** Take the focus from a control that has done its work. */
export function releaseFocus() {
  tabbed = false;
  document.activeElement.blur();
  restoreFocus();
}

/** After something that changed nothing, such as Help or a refused card, put the focus back where it was. */
export function giveBackFocus() {
  if (before && usable(before)) before.focus({ preventScroll: true });
  else restoreFocus();
}

/**
 * Put the focus where the person's next move is, unless they have put it elsewhere. After a deal that is the
 * result itself and not a button, so that one Enter too many cannot clear it away.
 */
export function restoreFocus() {
  const active = document.activeElement;
  const idle = !usable(active) || active.matches(".card:not(.legal)");
  const chosen = tabbed || active.matches(".legal, select, #result *, .in-review *");
  if (inUse && (idle || !chosen)) every(".legal, #result, #forward")[0]?.focus({ preventScroll: true });
}

/** Move among the legal cards, or among the buttons of a result. */
function choose(key) {
  const choices = every(".legal, #result button");
  const at = choices.indexOf(document.activeElement);
  const target = { ArrowLeft: Math.max(at, 0) - 1, ArrowRight: at + 1, Home: 0, End: -1 }[key];
  if (target === undefined || !choices.length) return false;
  choices.at(target % choices.length).focus();
  tabbed = false;
  return true;
}

function press(key) {
  const named = (button) => button.getAttribute("aria-keyshortcuts").toLowerCase() === key.toLowerCase();
  const button = every("[aria-keyshortcuts]").find(named);
  button?.click();
  return button !== undefined;
}
