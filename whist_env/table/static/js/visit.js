// Where the person is: in their game, a replay or a review. It picks up where the last visit stopped.
import { GONE, get, post } from "./api.js";
import { loadPack } from "./cards.js";
import { say } from "./felt.js";
import { download, readBoards } from "./files.js";
import { enter, game, nextDeal, suspend } from "./game.js";
import { place, setPlace } from "./history.js";
import { board as reviewedBoard, bookmark, closeReview, openReview, review } from "./review.js";
import { drawChoices } from "./review-view.js";
import { chooseSavedGame } from "./saved.js";
import { chooseSetup } from "./setup.js";
import { kept, keptInTab } from "./store.js";
import { Task, clearAlerts, notify, retryButton } from "./tasks.js";
import { SOUTH } from "./words.js";

let room = null; // the agents on offer, and the setup from the command line
// {setup, defaults, run, dealtUnder}: the person's last game, the room then, and the defaults when they last dealt
let own = keptInTab.get("own") ?? kept.get("own");
let shelved = keptInTab.get("shelved"); // the review that a replay began from
let waiting = null; // the state of the game that waits for a replay, unless the page has been loaded since
let ahead = []; // the trail that the person last went back along, for the Forward button
const toldOf = new Set(); // the games whose change of agents has been announced

const going = new Task("the table", {
  onChange(trouble) {
    if (trouble && !game.state) say("The table is not laid yet. ", retryButton(trouble));
    if (trouble && review.source) drawChoices(review);
  },
});

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const setup = () => (game.parent && own ? own.setup : game.state.setup);
const hasNewOptions = () => own !== null && !same(own.dealtUnder ?? own.defaults, room.defaults);
const halfPlayed = (state) => (state.results.length > 0 || state.scene.counts[SOUTH] < 13) && state.waiting_for !== "nothing";

/** Do some work with the room as it is now, since whist play may have been restarted with other agents. */
function go(work) {
  clearAlerts();
  going.run(async (signal) => {
    try {
      room = await get("room", signal);
      game.strengths = room.strengths;
      await work(signal);
    } finally {
      if (!signal.aborted) markPlace();
    }
  });
}

/** The places that lead to where the person is, from their own game on, each as the arguments of `rejoin`. */
function trail() {
  const keys = [game.state.key, game.parent];
  const beforeReplay = game.parent ? [[[game.parent]], shelved && [[game.parent], shelved]] : [];
  return [...beforeReplay, [keys], review.source && [keys, bookmark()]].filter(Boolean);
}

function markPlace() {
  if (game.state) setPlace([game.state.key, game.parent], trail().length - 1);
}

export function goToDepth(depth) {
  if (!game.state) return;
  const places = trail();
  const keysOf = (some) => some.map(([keys]) => keys[0]);
  const onTrail = same(keysOf(ahead.slice(0, places.length)), keysOf(places));
  ahead = [...places, ...(onTrail ? ahead.slice(places.length) : [])];
  if (!ahead[depth]) return markPlace();
  const [keys, reviewed] = ahead[depth];
  const replayDepth = ahead.findIndex(([[, parent]]) => parent);
  const inReplay = replayDepth >= 0 && depth >= replayDepth;
  if (inReplay && !game.parent) shelve(ahead[replayDepth - 1][1] ?? null);
  const offer = { label: "Back to the replay", accept: () => goToDepth(replayDepth) };
  const leavesReplay = game.parent && !inReplay && halfPlayed(game.state);
  rejoin(keys, reviewed, () => leavesReplay && notify("Your replay is kept under Games.", offer));
}

export const goBack = () => goToDepth(trail().length - 2);

function sit(state, parent = null) {
  if (!parent) {
    own = { setup: state.setup, defaults: room.defaults, run: room.run, dealtUnder: own?.dealtUnder ?? own?.defaults };
    for (const shelf of [kept, keptInTab]) shelf.set("own", own);
    shelve(null);
  }
  closeReview();
  enter(state, parent, `Back to the ${shelved?.source.name ? "file" : shelved ? "review" : "game"}`);
}

function shelve(reviewed) {
  keptInTab.set("shelved", (shelved = reviewed));
}

async function start(request, signal) {
  const state = await post("games", request, signal);
  own = { dealtUnder: room.defaults };
  sit(state);
  clearAlerts();
  markPlace();
}

async function study({ source, position = {} }, signal) {
  const agent = room.seatable.includes(position.agent) ? position.agent : onOffer(setup()).adviser;
  await openReview({ name: null, notes: [], rules: setup().rules, ...source }, room, { ...position, agent }, signal);
  suspend();
  scrollTo(0, 0);
}

/** Go to a game, or to what can stand in for it if it is gone, and then open the review `reviewed`, if any. */
function rejoin([key, parent], reviewed = null, arrived = () => {}) {
  go(async (signal) => {
    await loadPack(signal);
    const state = key && (await get(`games/${key}`, signal).catch(unlessGone));
    if (!state && parent) return rejoin([parent], reviewed ?? shelved);
    if (state) await resume(state, parent, signal);
    else await startAfresh(signal);
    if (reviewed) await study(reviewed, signal);
    arrived();
  });
}

/** After a restart, a reload goes on with the game. The bare address does too, unless the command asks for another. */
async function resume(state, parent, signal) {
  const restarted = own && own.run !== room.run;
  const otherOptions = restarted && !same(own.defaults, room.defaults);
  if (!location.hash && restarted && (otherOptions || room.seeded)) {
    await start({ setup: room.defaults }, signal);
    return notify("This is a new game, with the options that whist play was given.", {
      label: "Back to my last game",
      accept: () => rejoin([parent ?? state.key]),
    });
  }
  sit(state, parent);
  if (state.replaced.length && !toldOf.has(state.key)) {
    toldOf.add(state.key);
    notify(`Your game goes on without ${state.replaced.join(" or ")}, which whist play no longer offers.`);
  } else if (otherOptions) {
    const offer = { label: "New game with them", accept: () => askForSetup(room.defaults) };
    notify("Your game goes on as it was, though whist play has been given other options.", offer);
  }
}

function unlessGone(error) {
  if (error.status !== GONE) throw error;
}

/** A reload keeps the person's agents and rules. A new address, or new options, are for the command line's. */
async function startAfresh(signal) {
  const reloaded = location.hash !== "";
  const last = own && onOffer(own.setup);
  const fresh = reloaded ? "Your last game is no longer open, so here is a new one" : "This is a new game";
  if (last && reloaded && same(own.defaults, room.defaults)) {
    const how = same(last, own.setup) ? "agents and rules" : "rules. An agent that is not on offer has been replaced";
    await start({ setup: last }, signal);
    return notify(`${fresh}, with the same ${how}.`);
  }
  const missed = last && !same(last, room.defaults) && (reloaded || !same(own.setup, own.defaults));
  await start({ setup: room.defaults }, signal);
  const offer = { label: "Use my last ones", accept: () => askForSetup(last) };
  if (missed) notify(`${fresh}, with the agents and rules that whist play was given.`, offer);
  else if (reloaded) notify(`${fresh}.`);
}

function onOffer(chosen) {
  const gone = ["north", "east", "south", "west", "adviser"].filter((seat) => chosen[seat] && !room.seatable.includes(chosen[seat]));
  return { ...chosen, ...Object.fromEntries(gone.map((seat) => [seat, room.defaults[seat] ?? room.defaults.north])) };
}

export function pickUp() {
  const source = keptInTab.get("review");
  rejoin(game.state ? [game.state.key, game.parent] : place(), source && { source, position: keptInTab.get("position") });
}

/** Ask who plays under which rules, starting from `proposed`. */
function askForSetup(proposed) {
  const state = game.parent ? waiting : game.state;
  const unfinished = !state || halfPlayed(state) || halfPlayed(game.state);
  chooseSetup(room, proposed, unfinished, (chosen, signal) => start({ setup: chosen }, signal));
}

/** Propose the last game's setup, or the command line's if that is newer. With `watching`, an agent takes South. */
export function newGame(watching) {
  go(() => {
    const proposed = hasNewOptions() ? room.defaults : onOffer(setup());
    askForSetup({ ...proposed, south: watching ? (proposed.south ?? proposed.north) : null });
  });
}

export function openSavedGames() {
  go(async (signal) => chooseSavedGame((await get("saved", signal)).games, game.state.key, openSavedGame));
}

function openSavedGame({ key, is_replay: isReplay }) {
  if (key === game.state.key) return rejoin([key, game.parent]);
  if (!game.parent) waiting = game.state;
  shelve(null);
  keptInTab.set("replay", null);
  rejoin([key, isReplay ? (game.parent ?? game.state.key) : null]);
}

export function goOn() {
  const { waiting_for: waitingFor, dealt } = game.state;
  if (game.parent) goBack();
  else if (waitingFor === "deal") nextDeal();
  else go((signal) => (hasNewOptions() ? askForSetup(room.defaults) : start({ setup: setup(), dealt }, signal)));
}

export function replay(board, rules) {
  // A replay's own review is not worth going back to.
  const from = review.source && (!game.parent || review.source.name) ? bookmark() : shelved;
  const name = fileName();
  go(async (signal) => {
    const state = await post("games", { setup: { ...onOffer(setup()), rules }, board }, signal);
    keptInTab.set("replay", name.replace(/(-replay)?$/, "-replay"));
    if (!game.parent) waiting = game.state;
    shelve(from);
    sit(state, game.parent ?? game.state.key);
  });
}

/** A name for the board on the table, which says where it came from. */
function fileName() {
  const file = review.source?.name;
  const number = (review.source ? reviewedBoard() : game.state.board).number ?? review.index + 1;
  if (file) return `${file.replace(/\.\w+$/, "")}-board-${number}`;
  return game.parent ? (keptInTab.get("replay") ?? `whist-board-${number}-replay`) : `whist-deal-${number}`;
}

export const save = () => download(review.source ? reviewedBoard() : game.state.board, fileName());

/** Review the game's deals, from the one at `index`. */
export function reviewDeal(index) {
  const { key, board, results, setup: { rules } } = game.state;
  go(async (signal) => {
    // If the game is gone, the page still has the deal that has just ended.
    const asked = get(`games/${key}/boards`, signal);
    const found = await (board && index === results.length - 1 ? asked.catch(unlessGone) : asked);
    const [boards, position] = found ? [found.boards, { index }] : [[board], {}];
    await study({ source: { boards, rules, game: key }, position }, signal);
  });
}

export function openFile(file) {
  go(async (signal) => {
    const { boards, notes, points_to_win: target } = await readBoards(file, signal);
    const rules = { ...setup().rules, points_to_win: target }; // for the boards that record none
    await study({ source: { name: file.name, boards, notes, rules } }, signal);
  });
}

export const chooseBoard = (index) => go((signal) => study({ ...bookmark(), position: { index, agent: review.agent } }, signal));
