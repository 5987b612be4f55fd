// The dialog that seats agents and chooses rules.
import { $, fillSelect } from "./dom.js";
import { releaseFocus } from "./keyboard.js";
import { Task } from "./tasks.js";
import { SUITS, agentOptions } from "./words.js";

const dialog = $("#setup");
const fields = $("form", dialog).elements;
const SEATED = ["north", "east", "west", "adviser"];
const TRUMPS = { ...SUITS, NT: "no trumps", turn_up: "turn-up" };

const seating = new Task("the agents", { quiet: true, onChange: showProgress });
dialog.onchange = showWhatApplies;
// The close event comes too late for an answer that is just arriving.
dialog.oncancel = $(".close", dialog).onclick = dialog.onclose = stopSeating;
addEventListener("restarted", () => seating.running || seating.cancel());

function stopSeating() {
  seating.cancel();
  showProgress();
}

/**
 * Open the dialog on `setup`. It closes once `start(newSetup, signal)` has worked, and shows why if not.
 * It asks before it leaves an `unfinished` game.
 */
export function chooseSetup(room, setup, unfinished, start) {
  const options = agentOptions(room, setup.south, ...SEATED.map((seat) => setup[seat]));
  for (const seat of SEATED) fillSelect(fields[seat], options, setup[seat]);
  fillSelect(fields.south, [["", "You"], ...options], setup.south ?? "");
  showRules(setup.rules);
  fields.open_hands.checked = setup.open_hands;
  dialog.onsubmit = (event) => submit(event, start);
  $("#unfinished").hidden = !unfinished;
  showProgress();
  showWhatApplies();
  dialog.returnValue = "";
  dialog.showModal();
}

function showRules({ episode, honours, points_to_win: target, trump }) {
  fields.episode.value = episode;
  fields.honours.checked = honours;
  fields.points_to_win.value = fields.points_to_win.defaultValue = target;
  fields.trump.value = Array.isArray(trump) ? "rotation" : trump;
  if (Array.isArray(trump)) fields.rotation.value = trump.map((suit) => TRUMPS[suit]).join(", ");
}

function showWhatApplies() {
  fields.open_hands.disabled = !fields.south.value;
  fields.rotation.disabled = fields.trump.value !== "rotation";
  fields.points_to_win.disabled = fields.episode.value === "deal";
  $("h2", dialog).textContent = fields.south.value ? "Watch four agents" : "New game";
}

function showProgress() {
  const busy = seating.running && !seating.trouble;
  document.body.classList.toggle("seating", seating.running);
  const deal = $("#unfinished").hidden ? "Deal" : "Leave it and deal";
  const textContent = busy ? "Seating the agents…" : seating.running ? "Try again" : deal;
  Object.assign($(".primary", dialog), { disabled: busy, textContent });
  $(".fault", dialog).textContent = seating.trouble?.text ?? "";
}

function submit(event, start) {
  event.preventDefault();
  seating.run(async (signal) => {
    showProgress();
    await start(chosen(), signal);
    dialog.close("dealt");
    document.body.classList.remove("seating");
    releaseFocus();
  });
}

function chosen() {
  const target = fields.points_to_win; // whatever was typed there counts only while the field is shown
  return {
    ...Object.fromEntries(SEATED.map((seat) => [seat, fields[seat].value])),
    south: fields.south.value || null,
    open_hands: !fields.open_hands.disabled && fields.open_hands.checked,
    rules: {
      episode: fields.episode.value,
      honours: fields.honours.checked,
      points_to_win: Number(target.disabled ? target.defaultValue : target.value),
      trump: fields.rotation.disabled ? fields.trump.value : fields.rotation.value,
    },
  };
}
