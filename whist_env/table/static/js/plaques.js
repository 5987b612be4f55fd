// The corners of the table: trumps, the score and the last trick.
import { cardFace, sign } from "./cards.js";
import { $, el, fill } from "./dom.js";
import { SEATS, SUITS, capital, playsOf } from "./words.js";

export function drawPlaques(scene, lastTrick, drawn) {
  drawTrump(scene, drawn);
  drawScore(scene);
  drawLastTrick(lastTrick);
}

function drawTrump({ trump, turn_up: turnUp, dealer }, drawn) {
  fill(
    $("#trump"),
    turnUp ? cardFace(turnUp) : trump && el("span.token", {}, sign(trump)),
    el(
      "div",
      {},
      "Trumps",
      el("strong", {}, trump ? capital(SUITS[trump]) : "None"),
      drawn ? el("span.drawn", {}, "drawn at random") : turnUp && el("span.aside", {}, `${SEATS[dealer]}'s turn-up`),
    ),
  );
}

function drawScore({ tricks, score, games, points_to_win: target }) {
  const row = (name, pair) => el("tr", {}, el("th", { scope: "row" }, name), pair.map((n) => el("td", {}, n)));
  fill(
    $("#score"),
    el("tr", {}, el("td"), el("th", { scope: "col" }, "N–S"), el("th", { scope: "col" }, "E–W")),
    row("Tricks", tricks),
    row(target ? `Points (to ${target})` : "Points", score),
    games?.some(Boolean) && row("Games", games),
  );
}

function drawLastTrick(trick) {
  if (!trick) return fill($("#last"));
  const cards = playsOf(trick).map(([seat, card]) => {
    const face = cardFace(card);
    const won = seat === trick.winner;
    face.classList.toggle("ringed", won);
    return el(won ? "li.winner" : "li", { title: SEATS[seat] + (won ? " won" : "") }, face, SEATS[seat][0]);
  });
  fill($("#last"), "Last trick", el("ol", {}, cards));
}
