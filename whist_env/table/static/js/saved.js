// The dialog that lists the saved games.
import { $, el, fill } from "./dom.js";
import { releaseFocus } from "./keyboard.js";
import { EPISODES, brief, listed } from "./words.js";

const dialog = $("#saved");
const when = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** List the states of some games, and call `open(state)` for the one that is chosen. */
export function chooseSavedGame(states, currentKey, open) {
  const entries = states.map((state) => {
    const title = `${state.is_replay ? "A replay" : EPISODES[state.setup.rules.episode]}: ${progress(state)}`;
    const played = state.key === currentKey ? "On the table now" : when.format(1000 * state.played_at);
    const button = el("button", {}, el("b", {}, title), el("span.fine", {}, `${played}, ${company(state.setup)}`));
    button.onclick = () => {
      dialog.close("chosen");
      releaseFocus();
      open(state);
    };
    return el("li", {}, button);
  });
  fill($("ul", dialog), entries.length ? entries : el("li", {}, "A game is listed here once a card has been played."));
  dialog.returnValue = "";
  dialog.showModal();
}

function progress({ scene, results, board, waiting_for: waitingFor }) {
  if (waitingFor === "nothing") return results.at(-1).headline;
  const moment = board ? `after deal ${results.length}` : `deal ${results.length + 1}, trick ${scene.tricks[0] + scene.tricks[1] + 1}`;
  return scene.points_to_win ? `${moment}, score ${scene.score.join("–")}` : moment;
}

function company({ north, east, south, west }) {
  const names = (...agents) => listed([...new Set(agents.map(brief))]);
  return south ? `watching ${names(north, east, south, west)}` : `with ${names(north)} against ${names(east, west)}`;
}
