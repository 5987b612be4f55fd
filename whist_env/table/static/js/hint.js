// Shows a hint: on the cards themselves, and in the panel.
import { bars, chip, suitLabel } from "./cards.js";
import { $, el, fill } from "./dom.js";
import { cardOnFelt } from "./felt.js";
import { SUIT_ORDER, brief, cardName, percent, rank, searchNote } from "./words.js";

const OTHERS = ["West", "North", "East"]; // clockwise from South
const MOST_BARS = 5;
const LIKELY = 0.7;

export function drawHint(hint, name) {
  $("#hint").hidden = !hint;
  if (!hint) return fill($("#hint"));
  const adviser = brief(name);
  const [best] = hint.opinion.choices;
  const probabilities = Object.entries(hint.opinion.probabilities);
  const tags = probabilities.length ? probabilities.map(([card, chance]) => [card, percent(chance)]) : [[best, "Hint"]];
  for (const [card, text] of tags) {
    const kind = card === best ? "best" : text === "0%" ? "zero" : "";
    cardOnFelt(card).append(el(`span.tag.${kind}`, {}, text));
    cardOnFelt(card).ariaDescription = text;
  }
  const source = hint.counted
    ? `${adviser} makes no estimate of its own, so every deal that fits the play counts as equally likely.`
    : `As ${adviser} believes, seeing only South's hand.`;
  fill(
    $("#hint"),
    el("h3", {}, `What ${adviser} would play`),
    probabilities.length ? bars(probabilities.slice(0, MOST_BARS)) : el("p", {}, chip(best)),
    hint.opinion.searches > 1 && el("p.fine", {}, searchNote(hint.opinion)),
    el("h3", {}, "Who holds the unseen cards, in %"),
    SUIT_ORDER.map((suit) => grid(suit, Object.entries(hint.beliefs).filter(([card]) => card[0] === suit))),
    el("p.fine", {}, source),
  );
}

function grid(suit, beliefs) {
  if (!beliefs.length) return null;
  const heads = beliefs.map(([card]) => el("th", { scope: "col", "aria-label": cardName(card) }, rank(card)));
  const rows = OTHERS.map((seat, place) =>
    el("tr", {}, el("th", { scope: "row", "aria-label": seat }, seat[0]), beliefs.map(([, row]) => cell(row[place]))),
  );
  return el("table.beliefs", {}, el("thead", {}, el("tr", {}, el("th", {}, suitLabel(suit)), heads)), el("tbody", {}, rows));
}

function cell(chance) {
  return el(chance > LIKELY ? "td.likely" : "td", { "--chance": chance }, chance ? Math.round(100 * chance) : "·");
}
