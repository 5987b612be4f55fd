// Draws a scene on the table, for a game and for a review alike.
import { cardBack, cardFace, sign } from "./cards.js";
import { $, el, fill } from "./dom.js";
import { drawPlaques } from "./plaques.js";
import { SEATS, SOUTH, SUIT_ORDER, brief, count, playsOf } from "./words.js";

const LONG_SUIT = 7;
const side = (seat) => SEATS[seat].toLowerCase();

/**
 * `players` are four names. `swept` shows a finished trick as already gathered up. `legal` lists the
 * cards that the person may play, or is null if South's hand is not theirs. `drawn` says that the turn-up
 * was drawn at random for a file that has none.
 */
export function drawScene(scene, { players, swept = false, legal = null, turn = scene.turn, drawn = false }) {
  SEATS.forEach((_, seat) => {
    const place = $(`.seat.${side(seat)}`);
    place.classList.toggle("on-play", seat === turn);
    drawName($(".name", place), seat, players[seat], seat === scene.dealer);
    drawHand($(".hand", place), scene, seat, seat === SOUTH ? legal : null);
  });
  drawTrick(swept ? { cards: [] } : scene.trick);
  drawPlaques(scene, swept ? scene.trick : scene.previous, drawn);
}

/** Slide the trick towards its winner. The next drawScene takes it away. */
export function sweepTo(winner) {
  $("#trick").className = `sweeping ${side(winner)}`;
}

/** The element of a card in a hand or in the trick. */
export const cardOnFelt = (card) => $(`:is(.hand, #trick) [data-card="${card}"]`);

export function say(...parts) {
  $("#status").className = "";
  fill($("#status"), parts);
}

export function warn(text) {
  say(text);
  $("#status").className = "warning";
}

/** A player's name, which a narrow screen may break after its punctuation. */
export const shortName = (player) => brief(player).split(/(?<=[,:/])/).map((piece) => [piece, el("wbr")]);

function drawName(label, seat, player, deals) {
  const name = player ? el("span.player", { title: player }, shortName(player)) : null;
  fill(label, el("b", {}, SEATS[seat]), name, deals && el("span.dealer", {}, "Dealer"));
}

function drawHand(hand, scene, seat, legal) {
  const cards = scene.hands[seat];
  hand.setAttribute("aria-label", `${SEATS[seat]}'s hand, ${count(scene.counts[seat], "card")}`);
  hand.classList.toggle("open", cards !== null);
  hand.classList.toggle("yours", legal !== null);
  hand.classList.toggle("choosing", legal?.length > 0);
  // Cards that stay are kept, so that they keep the focus and move smoothly.
  const content = String([cards ?? scene.counts[seat], legal !== null]);
  if (hand.dataset.content !== content) {
    hand.dataset.content = content;
    const tag = legal === null ? "span" : "button";
    fill(hand, cards ? holdings(cards, tag) : Array.from({ length: scene.counts[seat] }, cardBack));
  }
  for (const card of hand.querySelectorAll("[data-card]")) {
    clearMarks(card);
    const playable = legal?.includes(card.dataset.card) ?? false;
    card.classList.toggle("legal", playable);
    if (legal !== null) card.ariaDescription = playable ? "" : "cannot be played now";
  }
}

function holdings(cards, tag) {
  return SUIT_ORDER.map((suit) => {
    const held = cards.filter((card) => card[0] === suit);
    const length = held.length >= LONG_SUIT ? "long" : held.length ? "" : "void";
    return el(`div.holding.${length}`, {}, sign(suit), held.map((card) => cardFace(card, tag)));
  });
}

function drawTrick(trick) {
  const area = $("#trick");
  area.className = "";
  const plays = playsOf(trick);
  for (const lying of [...area.children]) {
    const stays = plays.some(([seat, card]) => lying.matches(`.${side(seat)}[data-card="${card}"]`));
    if (!stays) lying.remove();
  }
  for (const [seat, card] of plays) {
    const face = $(`[data-card="${card}"]`, area) ?? area.appendChild(cardFace(card));
    clearMarks(face);
    face.classList.add(side(seat));
    face.classList.toggle("ringed", seat === trick.winner);
  }
}

function clearMarks(card) {
  card.classList.remove("ringed");
  $(".tag", card)?.remove();
}
