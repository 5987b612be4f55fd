// Draws a review: the open hands, the verdict on one card, and the list of all the cards.
import { bars, chip, choice } from "./cards.js";
import { $, el, fill, fillSelect } from "./dom.js";
import { cardOnFelt, drawScene, say, shortName } from "./felt.js";
import { retryButton } from "./tasks.js";
import { SEATS, SIDES, SOUTH, SUITS, agentOptions, count, playsOf, searchNote } from "./words.js";

const MOST_BARS = 4;
let listed = null; // the scenes whose cards are in the list

export function drawChoices({ source: { name, boards, notes }, room, index, agent }) {
  const titles = name ? boardTitles(boards) : boards.map(({ number }) => `Deal ${number}`);
  fillSelect($("#board"), [...titles.entries()], index);
  fillSelect($("#review-agent"), agentOptions(room, agent), agent);
  $("#board-choice").hidden = !name && boards.length < 2;
  $("#file-name").textContent = name ?? "This game";
  $("#notes").hidden = !notes.length;
  $("#notes summary").textContent = `${count(notes.length, "note")} on this file`;
  fill($("#notes ul"), notes.map((note) => el("li", {}, note)));
}

/** A file may give one number to several boards, as a match does to its two tables. */
function boardTitles(boards) {
  const numbers = boards.map(({ number }, place) => number ?? place + 1);
  const among = (some, number) => some.filter((other) => other === number).length;
  return boards.map(({ deal, plays, players, turn_up_drawn: drawn }, place) => {
    const [which, alike] = [numbers.slice(0, place + 1), numbers].map((some) => among(some, numbers[place]));
    const facts = [drawn ? "trumps not recorded" : (SUITS[deal.trump] ?? "no trumps"), players?.[SOUTH] && `${players[SOUTH]} at South`, !plays.length && "no play"];
    return `Board ${numbers[place]}${alike > 1 ? ` (${which} of ${alike})` : ""}: ${facts.filter(Boolean).join(", ")}`;
  });
}

/** What to say of a record that does not play all its cards. */
function ending({ plays, result }) {
  if (plays.length === 52) return null;
  const stop = plays.length ? `The record stops after ${count(plays.length, "card")}` : "This board has no play";
  if (!result) return `${stop}, and gives no result.`;
  return `${stop}. Its result: ${SIDES[0]} ${count(result[0], "trick")}, ${SIDES[1]} ${result[1]}.`;
}

export function drawReview(review, board) {
  const { scenes, ply, costs } = review;
  const [seat, card] = playsOf(scenes[ply].trick).at(-1) ?? [scenes[0].turn, null];
  drawScene(scenes[ply], { players: board.players ?? [], turn: seat, drawn: board.turn_up_drawn });
  if (card) drawVerdict(review, seat, card);
  else say(board.plays.length ? `${SEATS[seat]} is to lead.` : "Replay lets you play it.");
  if (ending(board) && ply === board.plays.length) $("#status")[card ? "append" : "prepend"](` ${ending(board)} `);
  const drawn = board.turn_up_drawn ? " The file names no trumps, so the turn-up was drawn at random." : "";
  $("#ending").textContent = (ending(board) ?? "") + drawn;
  drawThoughts(review, card);
  drawCosts(review, board);
  drawList(review);
  $("#first").disabled = $("#back").disabled = ply === 0;
  $("#forward").disabled = ply === board.plays.length;
  $("#next-cost").disabled = !costs?.some(Boolean);
}

/** The card that the agent prefers to the one played, if there is one. A card that any of its searches chose is fine. */
const rival = (opinion, card) => (opinion?.choices.includes(card) ? null : (opinion?.choices[0] ?? null));

const costTag = (cost) => el("span.tag.cost", { "aria-label": `cost ${count(cost, "trick")}` }, `−${cost}`);

function drawVerdict({ ply, costs, opinions, agent }, seat, card) {
  const cost = costs?.[ply - 1];
  const better = rival(opinions[ply - 1], card);
  if (cost) cardOnFelt(card).append(costTag(cost));
  if (better) cardOnFelt(better).classList.add("ringed");
  say(
    `${SEATS[seat]} ${ply % 4 === 1 ? "leads" : "plays"} `,
    chip(card),
    cost ? `, which costs ${count(cost, "trick")}.` : ".",
    better && [" ", shortName(agent), " prefers ", choice(better, opinions[ply - 1]), "."],
  );
}

function drawThoughts({ ply, opinions, agentTrouble }, card) {
  const waiting = card ? "Thinking…" : "At each card, this shows what the agent would play, seeing only that hand.";
  fill($("#thoughts"), opinions[ply - 1] ? thoughts(opinions[ply - 1], card) : !agentTrouble && el("p.fine", {}, waiting));
  drawTrouble($("#agent-trouble"), agentTrouble);
}

function thoughts(opinion, card) {
  const liked = Object.entries(opinion.probabilities);
  if (!opinion.choices.length) return el("p.fine", {}, "It gave no usable reply here.");
  if (!liked.length) return el("p", {}, "It would play ", chip(opinion.choices[0]), ".");
  const shown = liked.filter(([name], place) => place < MOST_BARS - 1 || name === card);
  const rows = shown.length < MOST_BARS ? liked.slice(0, MOST_BARS) : shown;
  return [bars(rows, card), opinion.searches > 1 && el("p.fine", {}, searchNote(opinion))];
}

function drawCosts({ costs, costsTrouble }, board) {
  const costly = costs?.filter(Boolean).length;
  const summary = costs ? `${costly ? count(costly, "card") : "No card"} cost a trick or more.` : "Solving the deal…";
  $("#costs").textContent = summary;
  $("#costs").hidden = !board.plays.length || costsTrouble !== null;
  $("#legend").hidden = !board.plays.length;
  drawTrouble($("#costs-trouble"), board.plays.length ? costsTrouble : null);
}

function drawTrouble(line, trouble) {
  if (line.trouble === trouble) return; // a button that is replaced loses its click
  line.trouble = trouble;
  fill(line, trouble && [`${trouble.text} `, !trouble.lasting && retryButton(trouble)]);
}

function drawList({ scenes, ply, costs, opinions }) {
  if (listed !== scenes) fill($("#plays"), trickRows((listed = scenes)));
  $("#plays").querySelectorAll("button").forEach((button, index) => {
    if (index === ply - 1 && button.ariaCurrent !== "true") keepInView(button);
    button.ariaCurrent = String(index === ply - 1);
    button.classList.toggle("differs", rival(opinions[index], button.dataset.card) !== null);
    if (costs?.[index] && !$(".tag", button)) button.append(costTag(costs[index]));
  });
}

/** Scroll the list, and not the page, which would take the table off a phone's screen. */
function keepInView(button) {
  const panel = button.closest(".panel");
  const [inner, outer] = [button, panel].map((element) => element.getBoundingClientRect());
  panel.scrollTop += Math.max(0, inner.bottom + 8 - outer.bottom) + Math.min(0, inner.top - 8 - outer.top);
}

function trickRows(scenes) {
  const tricks = scenes.filter((_, ply) => ply && (ply % 4 === 0 || ply === scenes.length - 1));
  return tricks.map(({ trick }, number) => {
    const cells = playsOf(trick).map(([seat, card], place) => {
      const attributes = { "data-ply": 4 * number + place + 1, "data-card": card, tabindex: -1 };
      return el("td", {}, el("button", attributes, el("span.who", {}, SEATS[seat][0]), chip(card)));
    });
    return el("tr", {}, el("th", { scope: "row" }, number + 1), cells);
  });
}
