// Ties the controls to the game and the review, and picks up where the last visit stopped.
import { Refusal, get } from "./api.js";
import { loadPack } from "./cards.js";
import { $, clearAlert, showAlert } from "./dom.js";
import { download, readBoards } from "./files.js";
import { askHint, game, goOn, play, resume, start, stepOnce, suspend, togglePause } from "./game.js";
import { listenToKeys } from "./keyboard.js";
import { board, chooseAgent, chooseBoard, closeReview, goTo, goToNextCost, openReview, review } from "./review.js";
import { chooseSetup } from "./setup.js";
import { kept, keptInTab, place } from "./store.js";

const GONE = 404;

addEventListener("unhandledrejection", (event) => {
  showAlert(event.reason.message, event.reason.stalled);
  if (event.reason instanceof Refusal) event.preventDefault(); // anything else is a bug, for the console too
});
addEventListener("hashchange", () => location.reload());
addEventListener("game-entered", closeReview);

const [room] = await Promise.all([get("room"), loadPack()]);
const setup = () => game.state?.setup ?? room.defaults;

async function study(source, position = { agent: setup().adviser }) {
  await openReview({ name: null, notes: [], rules: setup().rules, ...source }, room.agents, position);
  suspend();
  clearAlert();
}

async function openFile(input) {
  const [file] = input.files;
  const found = file && (await readBoards(file).finally(() => (input.value = "")));
  if (found) await study({ name: file.name, ...found });
}

async function pickUp() {
  const [source, position, [key, parent]] = [keptInTab.get("review"), keptInTab.get("position"), place()];
  try {
    await (key ? resume(key, parent) : start(room.defaults));
  } catch (error) {
    if (error.status !== GONE) throw error;
    const reloaded = location.hash !== "";
    await start(room.defaults);
    if (reloaded) showAlert("Your last game is no longer open, so here is a new one.");
  }
  if (source) await study(source, position);
}

const clicks = {
  "#new-game": () => chooseSetup(room.agents, { ...setup(), south: null }, start),
  "#watch": () => chooseSetup(room.agents, { ...setup(), south: setup().south ?? setup().north }, start),
  "#open-file": () => $("#file").click(),
  "#show-help": () => $("#help").showModal(),
  "dialog .close": (button) => button.closest("dialog").close(),
  "#dismiss": clearAlert,
  "#retry, #leave-review": () => resume(game.state.key, game.parent),
  "button.card": (card, event) => event.detail < 2 && play(card.dataset.card), // a double click plays one card
  "#ask-hint": askHint,
  "#pause": togglePause,
  "#step": stepOnce,
  "#go-on, #leave-replay": goOn,
  "#review": () => study({ boards: [game.state.board] }),
  "#replay": () => start(setup(), game.state.board),
  "#download": () => download(game.state.board),
  "#first": () => goTo(0),
  "#back": () => goTo(review.ply - 1),
  "#forward": () => goTo(review.ply + 1),
  "#next-cost": goToNextCost,
  "#plays button": (button) => goTo(Number(button.dataset.ply)),
  "#review-replay": () => start(setup(), board()),
  "#review-download": () => download(board()),
};
addEventListener("click", (event) => {
  for (const [selector, action] of Object.entries(clicks)) {
    const target = event.target.closest(selector);
    if (target) action(target, event);
  }
});

$("#file").onchange = (event) => openFile(event.target);
$("#board").onchange = (event) => chooseBoard(Number(event.target.value));
$("#review-agent").onchange = (event) => chooseAgent(event.target.value);
$("#pace").onchange = (event) => kept.set("pace", event.target.value);
$("#pace").value = kept.get("pace") ?? "steady";
listenToKeys({
  ArrowUp: () => goTo(review.ply - 4),
  ArrowDown: () => goTo(review.ply + 4),
  End: () => goTo(Infinity),
});
pickUp();
