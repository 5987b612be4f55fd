// Cards and suit signs as elements.
import { unanswered } from "./api.js";
import { $, el } from "./dom.js";
import { SUITS, cardName, percent, rank } from "./words.js";

const SVG = "http://www.w3.org/2000/svg";

/** Put the whole pack into the page once, so that no later request tells which cards are shown. */
export async function loadPack(signal) {
  if ($("#pack")) return;
  const read = (response) => (response.ok ? response.text() : unanswered());
  const text = await fetch("pack.svg", { signal }).then(read).catch(unanswered);
  const pack = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  pack.id = "pack";
  pack.setAttribute("aria-hidden", "true");
  document.body.append(pack);
}

function symbol(name) {
  const picture = document.createElementNS(SVG, "svg");
  picture.appendChild(document.createElementNS(SVG, "use")).setAttribute("href", `#${name}`);
  picture.setAttribute("aria-hidden", "true");
  return picture;
}

export function sign(suit) {
  const picture = symbol(`suit-${suit}`);
  picture.setAttribute("class", "HD".includes(suit) ? "sign red" : "sign");
  return picture;
}

export function cardFace(card, tag = "span") {
  const attributes = { "data-card": card, "aria-label": cardName(card), ...(tag === "span" && { role: "img" }) };
  return el(`${tag}.card`, attributes, symbol(`card-${card}`), el("span.rank", {}, rank(card)));
}

export const cardBack = () => el("span.card", {}, symbol("card-back"));
export const chip = (card) => el("span.chip", { role: "img", "aria-label": cardName(card) }, sign(card[0]), rank(card));
export const suitLabel = (suit) => el("span", { role: "img", "aria-label": SUITS[suit] }, sign(suit));

/** A card that an agent would play, with its probability if the agent states any. */
export const choice = (card, { probabilities }) => [chip(card), card in probabilities && ` (${percent(probabilities[card])})`];

/** A bar for each [card, probability]. */
export function bars(probabilities, played = null) {
  const rows = probabilities.map(([card, chance]) => {
    const label = chip(card);
    label.classList.toggle("played", card === played);
    return [label, el("span.bar", { "--chance": chance }), el("span.figure", {}, percent(chance))];
  });
  return el("div.bars", {}, rows);
}
