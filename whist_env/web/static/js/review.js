// Runs a review. The table shows at once; the costs and the preferences fill in as they arrive.
import { post } from "./api.js";
import { drawChoices, drawReview } from "./review-view.js";
import { keptInTab } from "./store.js";

const NOTHING = { source: null, scenes: [], preferences: [], costs: null, costsFault: null, agentFault: null };

/** `source` is {name, boards, notes, rules}. `ply` counts the cards played so far on board `index`. */
export const review = { ...NOTHING, index: 0, ply: 0, agent: null };
export const board = () => review.source.boards[review.index];
let boardWork = new AbortController();
let agentWork = new AbortController();

export async function openReview(source, agents, position) {
  await load(source, position);
  keptInTab.set("review", source);
  drawChoices(review, agents);
}

export function closeReview() {
  boardWork.abort();
  agentWork.abort();
  review.source = null;
  keptInTab.set("review", null);
  document.body.classList.remove("reviewing");
}

export const chooseBoard = (index) => load(review.source, { index, agent: review.agent });

export function chooseAgent(agent) {
  update({ agent, preferences: [], agentFault: null });
  fetchPreferences();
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

async function load(source, { index = 0, ply = 0, agent }) {
  boardWork.abort();
  agentWork.abort();
  const { signal } = (boardWork = new AbortController());
  const study = { board: source.boards[index], rules: source.rules };
  const { scenes } = await post("review/scenes", study);
  if (signal.aborted) return;
  document.body.classList.add("reviewing");
  update({ ...NOTHING, source, scenes, index, ply, agent });
  post("review/costs", study, signal)
    .catch((error) => ({ costsFault: error.message }))
    .then((answer) => signal.aborted || update(answer));
  fetchPreferences();
}

// A trick at a time, so that a slow agent shows its first thoughts soon and can be dropped.
async function fetchPreferences() {
  agentWork.abort();
  const { signal } = (agentWork = new AbortController());
  const study = { board: board(), rules: review.source.rules, agent: review.agent };
  try {
    for (let trick = 0; 4 * trick < study.board.plays.length; trick++) {
      const { preferences } = await post("review/preferences", { ...study, trick }, signal);
      if (signal.aborted) return;
      update({ preferences: [...review.preferences, ...preferences] });
    }
  } catch (error) {
    if (!signal.aborted) update({ agentFault: error.message });
  }
}

function update(changes) {
  const { index, ply, agent } = Object.assign(review, changes);
  keptInTab.set("position", { index, ply, agent });
  drawReview(review, board());
}
