// Runs a game. The server holds it; this asks for one card at a time, at the chosen pace.
import { BEHIND, GONE, REFUSED, get, post } from "./api.js";
import { $ } from "./dom.js";
import { cardOnFelt, say, sweepTo, warn } from "./felt.js";
import { drawGame } from "./game-view.js";
import { giveBackFocus, restoreFocus } from "./keyboard.js";
import { keptInTab } from "./store.js";
import { Task, clearAlerts, clearNotice, retryButton, sleep } from "./tasks.js";
import { brief } from "./words.js";

const PACES = { slow: 1200, steady: 650, quick: 250, instant: 0 }; // milliseconds a card
const SWEEP = 300;

/** In a replay, `parent` is the key of the game that waits, and `wayBack` the label of the button that leaves. */
export const game = { state: null, strengths: {}, parent: null, wayBack: null, swept: false, hint: null, paused: false };
let takingHint = false;

// The alert can be closed, so a game that cannot go on keeps a button of its own.
const moves = new Task("the next card", { onChange: (trouble) => trouble && say("The game is held up. ", retryButton(trouble)) });
const hints = new Task("the hint", {
  onChange(trouble) {
    takingHint = false;
    if (trouble && !hints.running) drawGame(game);
  },
});

const pace = () => PACES[$("#pace").value];
const moment = (state) => `${state.key}/${state.moves}`;

/** Show a game, and keep it going. */
export function enter(state, parent = null, wayBack = null) {
  Object.assign(game, { parent, wayBack, paused: keptInTab.get("paused") === state.key });
  const held = game.paused && keptInTab.get("unswept") === moment(state);
  follow(state, state.scene.trick.winner !== null && !held);
}

/** Stop drawing, until `enter`. */
export function suspend() {
  moves.cancel();
  hints.cancel();
}

/** Show a state, and then the next agent's card, if one is due. */
function follow(state, swept = false) {
  hints.cancel();
  if (state.board && moment(state) !== moment(game.state ?? state)) clearNotice();
  show({ state, swept, hint: null });
  moves.run(async (signal) => {
    if (state.scene.trick.winner !== null && !game.swept && !game.paused) await gather(signal);
    if (state.waiting_for !== "agent" || game.paused) return;
    // A watcher may pause, so there the card is chosen during the wait, and played only after it.
    const watching = state.setup.south !== null;
    const [next] = await Promise.all([move(watching ? "think" : "advance", {}, signal), sleep(pace(), signal)]);
    if (!game.paused) follow(watching ? await move("advance", {}, signal) : next);
  });
}

async function gather(signal) {
  await sleep(1.6 * pace(), signal);
  if (game.paused) return;
  sweepTo(game.state.scene.trick.winner);
  await sleep(Math.min(SWEEP, pace()), signal);
  if (!game.paused) show({ swept: true });
}

function show(changes) {
  drawGame(Object.assign(game, changes));
  keptInTab.set("unswept", game.swept ? null : moment(game.state));
  if (!hints.running) restoreFocus();
}

async function move(verb, more, signal) {
  const { key, moves: made, run } = game.state;
  const state = await post(`games/${key}/${verb}`, { moves: made, ...more }, signal).catch((error) => catchUp(error, signal));
  if (state.run !== run) dispatchEvent(new Event("restarted"));
  return state;
}

/** The server's state, if another tab moved first or an answer was lost. Any other error stands. */
function catchUp(error, signal) {
  if (error.status === BEHIND) return get(`games/${game.state.key}`, signal);
  if (error.status === GONE) dispatchEvent(new Event("restarted"));
  throw error;
}

/** Make a move that the person asked for. Their card may be refused. */
function send(verb, more = {}) {
  clearAlerts();
  moves.run(async (signal) => {
    try {
      follow(await move(verb, more, signal));
    } catch (error) {
      if (error.status !== REFUSED || !more.card) throw error;
      warn(error.message);
      const face = cardOnFelt(more.card);
      face.classList.add("refused");
      face.onanimationend = () => face.classList.remove("refused");
      giveBackFocus();
    }
  });
}

export const play = (card) => game.state.waiting_for === "person" && send("play", { card });
export const nextDeal = () => send("next");

/** While paused: play one card, or after the last one show the result. */
export function stepOnce() {
  if (game.state.board) show({ swept: true });
  else send("advance");
}

/** Until the hint comes no card has the focus, so that Enter cannot play the wrong one. */
export function askHint() {
  const { state } = game;
  takingHint = false;
  document.activeElement.blur();
  hints.run(async (signal) => {
    say(`Asking ${brief(state.setup.adviser)}…`);
    const answer = await get(`games/${state.key}/hint`, signal).catch((error) => catchUp(error, signal));
    if (answer.moves !== state.moves) return follow(await get(`games/${state.key}`, signal));
    show({ hint: answer });
    const [best] = answer.opinion.choices;
    if (takingHint) play(best);
    else if (!document.activeElement.matches(".legal")) cardOnFelt(best).focus();
  });
}

/** Play the hinted card as soon as it is known. Returns whether a hint is on its way. */
export function takeHint() {
  takingHint = hints.running && document.activeElement === document.body;
  return takingHint;
}

export function togglePause() {
  game.paused = !game.paused;
  keptInTab.set("paused", game.paused ? game.state.key : null);
  if (game.paused) show({});
  else follow(game.state, game.swept);
}
