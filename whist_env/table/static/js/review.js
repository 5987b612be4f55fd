// Runs a review. The table shows at once; the costs and the agent's opinions fill in as they arrive.
import { post } from "./api.js";
import { restoreFocus } from "./keyboard.js";
import { drawChoices, drawReview } from "./review-view.js";
import { keptInTab } from "./store.js";
import { Task } from "./tasks.js";

const NOTHING = { source: null, scenes: [], opinions: [], costs: null, costsTrouble: null, agentTrouble: null };

/** `source` is {name, boards, notes, rules, game}. `ply` counts the cards played so far on board `index`. */
export const review = { ...NOTHING, room: null, index: 0, ply: 0, agent: null };
export const board = () => review.source.boards[review.index];
export const bookmark = ({ source, index, ply, agent } = review) => ({ source, position: { index, ply, agent } });

const solving = new Task("the solver", { quiet: true, onChange: (costsTrouble) => update({ costsTrouble }) });
const thinking = new Task("the agent", { quiet: true, onChange: (agentTrouble) => update({ agentTrouble }) });

export async function openReview(source, room, { index = 0, ply = 0, agent }, signal) {
  const study = { board: source.boards[index], rules: source.rules };
  const { scenes } = await post("review/scenes", study, signal);
  document.body.classList.add("reviewing");
  update({ ...NOTHING, source, room, scenes, index, ply, agent });
  keptInTab.set("review", source);
  drawChoices(review);
  solving.run(async (signal) => update(await post("review/costs", study, signal)));
  fetchOpinions();
}

export function closeReview() {
  solving.cancel();
  thinking.cancel();
  review.source = null;
  keptInTab.set("review", null);
  document.body.classList.remove("reviewing");
}

export function chooseAgent(agent) {
  update({ agent, opinions: [] });
  fetchOpinions();
}

/** Returns whether a review is open. */
export function goTo(ply) {
  if (review.source) update({ ply: Math.max(0, Math.min(ply, board().plays.length)) });
  return review.source !== null;
}

export function goToNextCost() {
  const costly = review.costs.flatMap((cost, index) => (cost ? [index + 1] : []));
  goTo(costly.find((ply) => ply > review.ply) ?? costly[0]);
}

// A trick at a time, so that a slow agent shows its first thoughts soon and can be dropped.
function fetchOpinions() {
  const known = review.opinions;
  thinking.run(async (signal) => {
    if (known.length >= board().plays.length) return;
    const { rules, game } = review.source;
    const study = { board: board(), rules, game, agent: review.agent, trick: known.length / 4 };
    const { opinions } = await post("review/opinions", study, signal);
    update({ opinions: [...known, ...opinions] });
    fetchOpinions();
  });
}

function update(changes) {
  keptInTab.set("position", bookmark(Object.assign(review, changes)).position);
  drawReview(review, board());
  restoreFocus();
}
