// The address and the Back button. The person's game is one entry of the browser's history, and each review
// or replay that they go into adds one, so that Back leads out of them in turn.
import { kept } from "./store.js";

const visit = history.state?.visit ?? Math.random(); // tells our entries from those of an address typed earlier
let returning = null; // the place to record once a step back that the page itself asked for is done

/** The keys of the game and, during a replay, of the game to go back to. The address wins, so tabs may differ. */
export function place() {
  return (location.hash || String(kept.get("place"))).match(/[0-9a-f]{32}/g) ?? [];
}

/** Record where the person now is, `depth` steps away from their game. */
export function setPlace(keys, depth) {
  const text = keys.filter(Boolean).join("/");
  kept.set("place", text);
  let at = history.state?.depth ?? 0;
  if (returning || at > depth) {
    if (!returning) history.go(depth - at);
    returning = [keys, depth];
    return;
  }
  if (at === depth || !history.state) history.replaceState({ visit, depth: at }, "", `#${text}`);
  while (at < depth) history.pushState({ visit, depth: ++at }, "", `#${text}`);
}

/** Call `goTo(depth)` when the person presses Back or Forward. */
export function listenToHistory(goTo) {
  addEventListener("popstate", ({ state }) => {
    const asked = returning;
    returning = null;
    if (state?.visit !== visit) location.reload();
    else if (asked) setPlace(...asked);
    else goTo(state.depth);
  });
}
