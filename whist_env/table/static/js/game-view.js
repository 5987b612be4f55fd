// Draws a game: the table, a line on what is happening, the result and the score sheet.
import { choice } from "./cards.js";
import { $, el, fill } from "./dom.js";
import { drawScene, say, shortName } from "./felt.js";
import { drawHint } from "./hint.js";
import { EPISODES, SEATS, SIDES, SOUTH, SUITS, count, listed } from "./words.js";

const GO_ON = { deal: "Next deal", nothing: "Play again" };

export function drawGame({ state, strengths, swept, hint, paused, parent, wayBack }) {
  const { scene, setup } = state;
  const watching = setup.south !== null;
  const players = [setup.north, setup.east, setup.south ?? "You", setup.west];
  drawScene(scene, { players, swept, legal: watching ? null : state.legal, drawn: state.turn_up_drawn });
  drawHint(hint, setup.adviser);
  say(hint ? advice(hint, setup.adviser) : commentary(state, swept));
  drawResult(state, swept && state.board !== null, parent && wayBack);
  drawSheet(state, parent);
  drawPlayers(setup, strengths);
  const warnings = state.warnings.join(" ");
  if ($("#warnings").textContent !== warnings) $("#warnings").textContent = warnings; // or it is read out again
  $("#ask-hint").disabled = scene.turn !== SOUTH || (watching && !paused);
  $("#pause").hidden = !watching;
  $("#pause").textContent = paused ? "Resume" : "Pause";
  $("#step").hidden = !paused;
  Object.assign($("#leave-replay"), { hidden: !parent, textContent: wayBack });
  for (const button of document.querySelectorAll("nav button")) button.disabled = false;
  document.body.classList.toggle("watching", watching);
  document.body.dataset.waitingFor = state.board && !swept ? "sweep" : state.waiting_for;
}

function advice({ opinion }, adviser) {
  return [shortName(adviser), " would play ", choice(opinion.choices[0], opinion), "."];
}

function drawPlayers(setup, strengths) {
  const seated = SEATS.map((seat) => setup[seat.toLowerCase()]);
  const lines = [...new Set(seated)].filter(Boolean).map((name) => {
    const seats = listed(SEATS.filter((_, seat) => seated[seat] === name));
    return el("p.fine", {}, `${seats}: `, el("b", {}, name), strengths[name] && ` (${strengths[name]})`);
  });
  fill($("#players"), el("h3", {}, "Computer players"), lines);
}

function commentary({ scene, setup, legal, waiting_for: waitingFor }, swept) {
  const { trick, turn } = scene;
  const yours = (seat) => seat === SOUTH && setup.south === null;
  if (trick.winner !== null && !swept) {
    return yours(trick.winner) ? "You win the trick." : `${SEATS[trick.winner]} wins the trick.`;
  }
  if (turn === null) return "";
  const leads = trick.cards.length % 4 === 0;
  if (waitingFor === "agent") return `${SEATS[turn]} to ${leads ? "lead" : "play"}.`;
  if (leads) return "Your lead: play any card.";
  const led = trick.cards[0][0];
  return legal[0][0] === led ? `Your turn: follow ${SUITS[led]}.` : `You have no ${SUITS[led]}: play any card.`;
}

function drawResult(state, shown, wayBack) {
  $("#result").hidden = !shown;
  if (!shown) return;
  const { headline, details } = state.results.at(-1);
  $("#result h2").textContent = headline;
  $("#result p").textContent = details.join(" ");
  $("#go-on").textContent = wayBack ?? GO_ON[state.waiting_for];
}

function drawSheet({ key, scene, results, setup: { rules } }, parent) {
  const content = String([key, results.length]); // redrawn only when it changes, so that no click is lost
  if ($("#sheet").dataset.content === content) return;
  $("#sheet").dataset.content = content;
  const target = scene.points_to_win ? `, to ${count(scene.points_to_win, "point")}` : "";
  const terms = `${parent ? "A replay" : EPISODES[rules.episode]}${target}${rules.honours ? ", with honours" : ""}.`;
  const heads = ["Deal", "Tricks", "Points", "Score"].map((head) => el("th", { scope: "col" }, head));
  const games = [[]];
  results.forEach((result, index) => {
    games.at(-1).push({ ...result, index });
    if (result.prize !== "deal" && index < results.length - 1) games.push([]);
  });
  const parts = games.map((deals, place) => {
    return deals.length > 0 && el("tbody", {}, rules.episode === "rubber" && gameRow(place, deals.at(-1)), deals.map(dealRow));
  });
  fill(
    $("#sheet"),
    el("h3", {}, "Score sheet"),
    el("p.fine", {}, `${terms} Each trick beyond six scores a point.`, results.length > 0 && " North–South's figures come first."),
    results.length > 0 && el("table", {}, el("thead", {}, el("tr", {}, heads, el("td"))), parts),
  );
}

function gameRow(place, { prize, winners }) {
  const won = prize === "deal" ? "" : `, won by ${SIDES[winners]}`;
  return el("tr", {}, el("th", { scope: "rowgroup", colspan: 5 }, `Game ${place + 1}${won}`));
}

function dealRow({ tricks, points, score, index }) {
  const button = el("button", { "data-index": index, "aria-label": `Review deal ${index + 1}` }, "Review");
  const cells = [index + 1, ...[tricks, points, score].map((pair) => pair.join(" – ")), button];
  return el("tr", {}, cells.map((cell) => el("td", {}, cell)));
}
