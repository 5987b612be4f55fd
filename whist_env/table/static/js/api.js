// Talking to the server. A request whose `signal` has aborted never returns an answer.
import { sentence } from "./words.js";

export const [UNANSWERED, REFUSED, GONE, BEHIND, TOO_LARGE, NOT_INSTALLED] = [0, 400, 404, 409, 413, 501];

export class Refusal extends Error {
  constructor(reason, status) {
    super(sentence(reason));
    this.status = status;
  }
}

export function unanswered(error) {
  if (error?.name !== "AbortError") watchForReturn();
  throw new Refusal("the table is not answering. Is whist play still running?", UNANSWERED);
}

let watching = false;

/** If the server has stopped, announce its return, so that no message goes on saying that it is away. */
async function watchForReturn() {
  if (watching) return;
  watching = true;
  let away = false;
  while (await fetch("icon.svg").then(() => false, () => true)) {
    away = true;
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
  watching = false;
  if (away) dispatchEvent(new Event("restarted"));
}

async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(unanswered);
  const answer = await response.json().catch(() => ({ error: "the server failed: see its terminal" }));
  options.signal.throwIfAborted();
  if (answer.error) throw new Refusal(answer.error, response.status);
  return answer;
}

export const get = (path, signal) => request(path, { signal });
export const upload = (path, file, signal) => request(path, { method: "POST", body: file, signal });

export function post(path, body, signal) {
  const headers = { "Content-Type": "application/json" };
  return request(path, { method: "POST", headers, body: JSON.stringify(body), signal });
}
