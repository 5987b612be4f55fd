// Runs a game. The server holds it; this asks for one card at a time, at the chosen pace.
import { get, post } from "./api.js";
import { $, clearAlert, sleep } from "./dom.js";
import { cardOnFelt, say, sweepTo, warn } from "./felt.js";
import { drawGame } from "./game-view.js";
import { restoreFocus } from "./keyboard.js";
import { setPlace } from "./store.js";

const PACES = { slow: 1200, steady: 650, quick: 250, instant: 0 }; // milliseconds a card
const SWEEP = 300;
const [REFUSED, BEHIND] = [400, 409];

export const game = { state: null, parent: null, swept: false, hint: null, paused: false };
let era = 0; // work that began in an earlier era drops its answer
let sending = false;

const pace = () => PACES[$("#pace").value];
const move = (verb, more = {}) => post(`games/${game.state.key}/${verb}`, { moves: game.state.moves, ...more });

/** Open a game. With a `board`, it is a replay, after which the present game can go on. */
export async function start(setup, board = null) {
  const state = await post("games", { setup, board });
  enter(state, board && (game.parent ?? game.state?.key));
}

export async function resume(key, parent = null) {
  enter(await get(`games/${key}`), parent);
}

/** Stop drawing, until `resume` or `start`. */
export function suspend() {
  era += 1;
}

function enter(state, parent) {
  dispatchEvent(new Event("game-entered"));
  clearAlert();
  Object.assign(game, { parent, paused: game.paused && state.key === game.state?.key });
  setPlace(state.key, parent);
  run(state, state.scene.trick.winner !== null);
}

/** Show a state, then the agents' cards until it is someone else's move. */
async function run(state, swept = false) {
  const mine = ++era;
  while (mine === era) {
    show({ state, swept, hint: null });
    if (state.scene.trick.winner !== null && !swept && !(game.paused && !state.board)) await gather(mine);
    if (mine !== era || state.waiting_for !== "agent" || game.paused) return;
    try {
      [state] = await Promise.all([move("advance"), sleep(pace())]);
      swept = false;
    } catch (error) {
      return mine === era ? recover(Object.assign(error, { stalled: true })) : undefined;
    }
  }
}

async function gather(mine) {
  await sleep(1.6 * pace());
  if (mine !== era) return;
  sweepTo(game.state.scene.trick.winner);
  await sleep(Math.min(SWEEP, pace()));
  if (mine === era) show({ swept: true });
}

function show(changes) {
  drawGame(Object.assign(game, changes));
  restoreFocus();
}

/** Another tab may have moved first. Anything else is for the person to see. */
function recover(error) {
  if (error.status === BEHIND) return resume(game.state.key, game.parent);
  throw error;
}

async function send(verb, more) {
  if (sending) return;
  const mine = era;
  sending = true;
  try {
    const state = await move(verb, more);
    if (mine === era) run(state);
  } finally {
    sending = false;
  }
}

export async function play(card) {
  if (game.state.waiting_for !== "person") return;
  try {
    await send("play", { card });
  } catch (error) {
    if (error.status !== REFUSED) return recover(error);
    warn(error.message);
    const face = cardOnFelt(card);
    face.classList.add("refused");
    face.onanimationend = () => face.classList.remove("refused");
  }
}

export function goOn() {
  if (game.parent) return resume(game.parent);
  return game.state.waiting_for === "deal" ? send("next").catch(recover) : start(game.state.setup);
}

export async function askHint() {
  const { state } = game;
  const mine = era;
  say(`Asking ${state.setup.adviser}…`);
  const hint = await get(`games/${state.key}/hint`).catch(recover);
  if (mine !== era || state !== game.state) return;
  if (hint.moves === state.moves) show({ hint });
  else await resume(state.key, game.parent);
}

export function togglePause() {
  game.paused = !game.paused;
  if (game.paused) show({});
  else run(game.state, game.swept);
}

export function stepOnce() {
  return game.state.waiting_for === "agent" ? send("advance").catch(recover) : undefined;
}
