// The dialog that seats agents and chooses rules.
import { $, fillSelect } from "./dom.js";

const dialog = $("#setup");
const fields = $("form", dialog).elements;
const SEATED = ["north", "east", "west", "adviser"];

/** Open the dialog on `setup`. It closes once `start(newSetup)` has worked, and shows why if not. */
export function chooseSetup(agents, setup, start) {
  const options = agents.map((name) => [name, name]);
  for (const seat of SEATED) fillSelect(fields[seat], options, setup[seat]);
  fillSelect(fields.south, [["", "You"], ...options], setup.south ?? "");
  showRules(setup.rules);
  fields.open_hands.checked = setup.open_hands;
  dialog.onchange = showWhatApplies;
  dialog.onsubmit = (event) => submit(event, start);
  $(".fault", dialog).textContent = "";
  showWhatApplies();
  dialog.showModal();
}

function showRules({ episode, honours, points_to_win: target, trump }) {
  fields.episode.value = episode;
  fields.honours.checked = honours;
  fields.points_to_win.value = target;
  fields.trump.value = Array.isArray(trump) ? "rotation" : trump.replace(/^(.|nt)$/i, (suit) => suit.toUpperCase());
  if (Array.isArray(trump)) fields.rotation.value = trump.join(", ");
}

function showWhatApplies() {
  fields.open_hands.disabled = !fields.south.value;
  fields.rotation.disabled = fields.trump.value !== "rotation";
  $("h2", dialog).textContent = fields.south.value ? "Watch four agents" : "New game";
}

async function submit(event, start) {
  event.preventDefault();
  const button = $(".primary", dialog);
  Object.assign(button, { disabled: true, textContent: "Seating the agents…" });
  try {
    await start(chosen());
    dialog.close();
  } catch (error) {
    $(".fault", dialog).textContent = error.message;
  }
  Object.assign(button, { disabled: false, textContent: "Deal" });
}

function chosen() {
  return {
    ...Object.fromEntries(SEATED.map((seat) => [seat, fields[seat].value])),
    south: fields.south.value || null,
    open_hands: !fields.open_hands.disabled && fields.open_hands.checked,
    rules: {
      episode: fields.episode.value,
      honours: fields.honours.checked,
      points_to_win: fields.points_to_win.valueAsNumber,
      trump: fields.rotation.disabled ? fields.trump.value : fields.rotation.value.split(/[\s,]+/).filter(Boolean),
    },
  };
}
