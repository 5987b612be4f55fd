// Names for seats, suits and cards. A card is its suit then its rank, as in "HK".

export const SEATS = ["North", "East", "South", "West"];
export const SIDES = ["North–South", "East–West"];
export const SOUTH = 2;
export const EPISODES = { deal: "One deal", game: "A game", rubber: "A rubber" };
export const SUIT_ORDER = ["S", "H", "C", "D"];
export const SUITS = { S: "spades", H: "hearts", C: "clubs", D: "diamonds" };
const RANKS = { A: "ace", K: "king", Q: "queen", J: "jack", T: "10" };

export const rank = (card) => (card[1] === "T" ? "10" : card[1]);
export const cardName = (card) => `${RANKS[card[1]] ?? card[1]} of ${SUITS[card[0]]}`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = (text) => capital(text) + (/[.?']$/.test(text) ? "" : ".");
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (chance) => `${Math.round(100 * chance)}%`;

/**
 * A name that fits in a sentence on a phone. A long one loses its settings, and then its start.
 * The list of players has the whole name, and says what `aim=game` means.
 */
export function brief(whole) {
  const name = whole.replace(/,aim=game$/, "");
  const bare = name.length > 24 ? name.replace(/,\w+=.*/, ",…") : name;
  return bare.length > 24 ? `…${bare.slice(-19)}` : bare;
}

/** Options for a menu of the room's agents, each with a word on its strength. */
export function agentOptions({ agents, strengths }, ...others) {
  const names = new Set([...agents, ...others.filter(Boolean)]);
  return [...names].map((name) => [name, strengths[name] ? `${name} (${strengths[name]})` : name]);
}

/** As in "North, East and West". */
export const listed = (words) => new Intl.ListFormat("en-GB").format(words);

/** What to say of probabilities that are the mean of random searches. */
export const searchNote = ({ searches }) => `These figures are the mean of ${searches} random searches.`;

/** A trick's cards as [seat, card], from the lead. */
export const playsOf = (trick) => trick.cards.map((card, place) => [(trick.leader + place) % 4, card]);
