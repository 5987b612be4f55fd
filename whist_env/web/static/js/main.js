// Ties the controls to what they do.
import { $ } from "./dom.js";
import { download } from "./files.js";
import { askHint, game, play, stepOnce, takeHint, togglePause } from "./game.js";
import { listenToKeys } from "./keyboard.js";
import { board, chooseAgent, goTo, goToNextCost, review } from "./review.js";
import { kept } from "./store.js";
import { clearAlerts } from "./tasks.js";
import { chooseBoard, goOn, leaveReview, newGame, openFile, pickUp, replay, reviewDeal } from "./visit.js";

const clicks = {
  "#new-game": () => newGame(false),
  "#watch": () => newGame(true),
  "#open-file": () => $("#file").click(),
  "#show-help": () => $("#help").showModal(),
  "dialog .close": (button) => button.closest("dialog").close(),
  "#dismiss": clearAlerts,
  "button.card": (card, event) => event.detail < 2 && play(card.dataset.card), // a double click plays one card
  "#ask-hint": askHint,
  "#pause": togglePause,
  "#step": stepOnce,
  "#go-on, #leave-replay": goOn,
  "#review": () => reviewDeal(game.state.results.length - 1),
  "#sheet button": (button) => reviewDeal(Number(button.dataset.index)),
  "#replay": () => replay(game.state.board, game.state.setup.rules),
  "#download": () => download(game.state.board),
  "#first": () => goTo(0),
  "#back": () => goTo(review.ply - 1),
  "#forward": () => goTo(review.ply + 1),
  "#next-cost": goToNextCost,
  "#plays button": (button) => goTo(Number(button.dataset.ply)),
  "#leave-review": leaveReview,
  "#review-replay": () => replay(board(), review.source.rules),
  "#review-download": () => download(board()),
};
addEventListener("click", (event) => {
  for (const [selector, action] of Object.entries(clicks)) {
    const target = event.target.closest(selector);
    if (target) action(target, event);
  }
});
addEventListener("hashchange", () => location.reload());
addEventListener("game-lost", pickUp);

$("#file").onchange = ({ target }) => {
  if (target.files.length) openFile(target.files[0]);
  target.value = ""; // so that the same file can be chosen again
};
$("#board").onchange = (event) => chooseBoard(Number(event.target.value));
$("#review-agent").onchange = (event) => chooseAgent(event.target.value);
$("#pace").onchange = (event) => kept.set("pace", event.target.value);
$("#pace").value = kept.get("pace") ?? "steady";
listenToKeys({
  ArrowUp: () => goTo(review.ply - 4),
  ArrowDown: () => goTo(review.ply + 4),
  End: () => goTo(Infinity),
  Enter: takeHint,
});
pickUp();
