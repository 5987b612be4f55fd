// Ties the controls to what they do.
import { $ } from "./dom.js";
import { askHint, game, play, stepOnce, takeHint, togglePause } from "./game.js";
import { listenToHistory } from "./history.js";
import { listenToKeys, restoreFocus } from "./keyboard.js";
import { board, chooseAgent, goTo, goToNextCost, review } from "./review.js";
import { kept } from "./store.js";
import { clearAlerts, clearNotice } from "./tasks.js";
import { chooseBoard, goBack, goOn, goToDepth, newGame, openFile, openSavedGames, pickUp, replay, reviewDeal, save } from "./visit.js";

const clicks = {
  "#new-game": () => newGame(false),
  "#watch": () => newGame(true),
  "#show-saved": openSavedGames,
  "#open-file": () => $("#file").click(),
  "#show-help": () => $("#help").showModal(),
  "dialog .close": (button) => button.closest("dialog").close(),
  "#dismiss"() {
    clearAlerts();
    restoreFocus();
  },
  "button.card": (card) => play(card.dataset.card),
  "#ask-hint": askHint,
  "#pause": togglePause,
  "#step": stepOnce,
  "#go-on, #leave-replay": goOn,
  "#review": () => reviewDeal(game.state.results.length - 1),
  "#sheet button": (button) => reviewDeal(Number(button.dataset.index)),
  "#replay": () => replay(game.state.board, game.state.setup.rules),
  "#download, #review-download": save,
  "#first": () => goTo(0),
  "#back": () => goTo(review.ply - 1),
  "#forward": () => goTo(review.ply + 1),
  "#next-cost": goToNextCost,
  "#plays button": (button) => goTo(Number(button.dataset.ply)) && scrollTo(0, 0),
  "#leave-review": goBack,
  "#review-replay": () => replay(board(), review.source.rules),
};
addEventListener("click", (event) => {
  // The second half of a double click may land on whatever the first half brought up.
  if (event.detail > 1 && event.target.closest("#felt button")) return;
  if (event.target.closest("main button")) clearNotice();
  for (const [selector, action] of Object.entries(clicks)) {
    const target = event.target.closest(selector);
    if (target) action(target);
  }
});
listenToHistory(goToDepth);
addEventListener("restarted", pickUp);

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
