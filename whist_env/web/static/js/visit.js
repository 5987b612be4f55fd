// Where the person is: in their game, a replay or a review. It picks up where the last visit stopped.
import { GONE, get, post } from "./api.js";
import { loadPack } from "./cards.js";
import { say } from "./felt.js";
import { readBoards } from "./files.js";
import { enter, game, nextDeal, suspend } from "./game.js";
import { bookmark, closeReview, openReview, review } from "./review.js";
import { drawChoices } from "./review-view.js";
import { chooseSetup } from "./setup.js";
import { kept, keptInTab, place } from "./store.js";
import { Task, clearAlerts, notify, retryButton } from "./tasks.js";
import { SOUTH } from "./words.js";

let room = null; // the agents on offer, and the setup from the command line
let own = keptInTab.get("own") ?? kept.get("own"); // {setup, defaults}: the person's last game, and the room's then
let shelved = keptInTab.get("shelved"); // the review that a replay began from
let waiting = null; // the state of the game that waits for a replay, unless the page has been loaded since

const going = new Task("the table", {
  onChange(trouble) {
    if (trouble && !game.state) say("The table is not laid yet. ", retryButton(trouble));
    if (trouble && review.source) drawChoices(review);
  },
});

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const setup = () => (game.parent && own ? own.setup : game.state.setup);

function go(work) {
  clearAlerts();
  going.run(work);
}

function sit(state, parent = null) {
  if (!parent) {
    own = { setup: state.setup, defaults: room.defaults };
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
  sit(await post("games", request, signal));
  clearAlerts();
}

async function study({ source, position = {} }, signal) {
  const agent = room.agents.includes(position.agent) ? position.agent : setup().adviser;
  await openReview({ name: null, notes: [], rules: setup().rules, ...source }, room, { ...position, agent }, signal);
  suspend();
}

/** Go to a game, or to what can stand in for it if it is gone, and then open the review `reviewed`, if any. */
function rejoin([key, parent], reviewed = null) {
  go(async (signal) => {
    [room] = await Promise.all([get("room", signal), loadPack(signal)]);
    const state = key && (await get(`games/${key}`, signal).catch(unlessGone));
    if (!state && parent) return rejoin([parent], reviewed ?? shelved);
    if (state) sit(state, parent);
    else await startAfresh(signal);
    if (reviewed) await study(reviewed, signal);
  });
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
  const offer = { label: "Use my last ones", accept: () => go((later) => start({ setup: last }, later)) };
  if (missed) notify(`${fresh}, with the agents and rules that whist play was given.`, offer);
  else if (reloaded) notify(`${fresh}.`);
}

function onOffer(chosen) {
  const gone = ["north", "east", "south", "west", "adviser"].filter((seat) => chosen[seat] && !room.agents.includes(chosen[seat]));
  return { ...chosen, ...Object.fromEntries(gone.map((seat) => [seat, room.defaults[seat] ?? room.defaults.north])) };
}

export function pickUp() {
  const source = keptInTab.get("review");
  rejoin(place(), source && { source, position: keptInTab.get("position") });
}

/** Ask who plays under which rules. With `watching`, an agent is offered South. */
export function newGame(watching) {
  const state = game.parent ? waiting : game.state;
  const begun = state && (state.results.length > 0 || state.scene.counts[SOUTH] < 13);
  const unfinished = !state || (begun && state.waiting_for !== "nothing");
  const south = watching ? (setup().south ?? setup().north) : null;
  going.cancel();
  chooseSetup(room, { ...setup(), south }, unfinished, (chosen, signal) => start({ setup: chosen }, signal));
}

export function goOn() {
  const { waiting_for: waitingFor, dealt } = game.state;
  if (game.parent) rejoin([game.parent], shelved);
  else if (waitingFor === "deal") nextDeal();
  else go((signal) => start({ setup: setup(), dealt }, signal));
}

export function replay(board, rules) {
  // A replay's own review is not worth going back to.
  const from = review.source && (!game.parent || review.source.name) ? bookmark() : shelved;
  go(async (signal) => {
    const state = await post("games", { setup: { ...setup(), rules }, board }, signal);
    if (!game.parent) waiting = game.state;
    shelve(from);
    sit(state, game.parent ?? game.state.key);
  });
}

/** Review the game's deals, from the one at `index`. */
export function reviewDeal(index) {
  const { key, board, setup: { rules } } = game.state;
  go(async (signal) => {
    // If the game is gone, the page still has the deal that has just ended.
    const asked = get(`games/${key}/boards`, signal);
    const found = await (board?.number === index + 1 ? asked.catch(unlessGone) : asked);
    const [boards, position] = found ? [found.boards, { index }] : [[board], {}];
    await study({ source: { boards, rules }, position }, signal);
  });
}

export function openFile(file) {
  go(async (signal) => study({ source: { name: file.name, ...(await readBoards(file, signal)) } }, signal));
}

export const chooseBoard = (index) => go((signal) => study({ ...bookmark(), position: { index, agent: review.agent } }, signal));
export const leaveReview = () => rejoin([game.state.key, game.parent]);
