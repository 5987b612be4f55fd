// Work that waits on the server, and what the person is told when it fails or is slow.
import { NOT_INSTALLED, REFUSED, Refusal, TOO_LARGE } from "./api.js";
import { $, el } from "./dom.js";

const PATIENCE = 8000; // milliseconds. A slow request goes on, since an agent may only be thinking.
const LASTING = [REFUSED, TOO_LARGE, NOT_INSTALLED];
const alerts = new Map(); // troubles by their task, and a notice under null

/**
 * Does one piece of work at a time. Its trouble is {text, retry, lasting}, and lasts until the work
 * succeeds or is dropped. `onChange` hears of it, and so does the alert, unless the task is `quiet`.
 */
export class Task {
  trouble = null;
  #work = null;

  constructor(awaited, { onChange = () => {}, quiet = false } = {}) {
    Object.assign(this, { awaited, onChange, quiet });
  }

  get running() {
    return this.#work !== null;
  }

  /** Drop the last work, and start `work(signal)`. */
  async run(work) {
    this.cancel();
    const { signal } = (this.#work = new AbortController());
    const retry = () => this.run(work);
    const slow = () => signal.aborted || this.#report({ text: `Still waiting for ${this.awaited}…`, retry });
    const timer = setTimeout(slow, PATIENCE);
    try {
      await work(signal);
      if (!signal.aborted) this.cancel();
    } catch (error) {
      if (signal.aborted) return;
      this.#work = null;
      this.#report({ text: error.message, retry, lasting: LASTING.includes(error.status) });
      if (!(error instanceof Refusal)) throw error; // a bug, for the console too
    } finally {
      clearTimeout(timer);
    }
  }

  cancel() {
    this.#work?.abort();
    this.#work = null;
    if (this.trouble) this.#report(null);
  }

  #report(trouble) {
    this.trouble = trouble;
    if (!this.quiet) setAlert(this, trouble);
    this.onChange(trouble);
  }
}

export async function sleep(milliseconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal.throwIfAborted();
}

export function retryButton({ retry }) {
  return Object.assign(el("button.retry", {}, "Try again"), { onclick: retry });
}

/** Tell the person something that needs no answer, with an `offer` of {label, accept} if there is one. */
export const notify = (text, offer = null) => setAlert(null, { text, offer, lasting: true });
export const clearNotice = () => setAlert(null, null);

export function clearAlerts() {
  alerts.clear();
  drawAlert();
}

function setAlert(task, trouble) {
  alerts.delete(task);
  if (trouble) alerts.set(task, trouble);
  drawAlert();
}

function drawAlert() {
  const [task, latest] = [...alerts].at(-1) ?? [];
  $("#alert").hidden = !latest;
  if (!latest) return;
  const passing = [...alerts.values()].filter((trouble) => !trouble.lasting);
  $("#alert").classList.toggle("notice", task === null);
  $("#alert span").textContent = latest.text;
  Object.assign($("#retry"), { hidden: !passing.length, onclick: () => passing.forEach(({ retry }) => retry()) });
  Object.assign($("#offer"), { hidden: !latest.offer, textContent: latest.offer?.label, onclick: latest.offer?.accept });
}
