// PBN files, in and out.
import { Refusal, TOO_LARGE, post, upload } from "./api.js";
import { el } from "./dom.js";
import { Task } from "./tasks.js";

const MAX_UPLOAD = 2 ** 20; // the server's limit; a browser may hide its refusal behind a broken connection
const writing = new Task("the download");

export function readBoards(file, signal) {
  if (file.size <= MAX_UPLOAD) return upload("pbn/read", file, signal);
  throw new Refusal("the file is over the limit of 1 MiB. Split it, or use whist analyse", TOO_LARGE);
}

/** Save a board as `name`.pbn. */
export function download(board, name) {
  writing.run(async (signal) => {
    const { text } = await post("pbn/write", board, signal);
    const href = URL.createObjectURL(new Blob([text], { type: "text/x-pbn" }));
    el("a", { href, download: `${name}.pbn` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}
