// Talking to the server.
import { sentence } from "./words.js";

export class Refusal extends Error {
  constructor(reason, status) {
    super(sentence(reason));
    this.status = status;
  }
}

async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Refusal("the table is not answering. Is whist play still running?", 0);
  });
  const answer = await response.json().catch(() => ({ error: "the server failed: see its terminal" }));
  if (answer.error) throw new Refusal(answer.error, response.status);
  return answer;
}

export const get = (path) => request(path);
export const upload = (path, file) => request(path, { method: "POST", body: file });

export function post(path, body, signal) {
  const headers = { "Content-Type": "application/json" };
  return request(path, { method: "POST", headers, body: JSON.stringify(body), signal });
}
