// PBN files, in and out.
import { Refusal, post, upload } from "./api.js";
import { el } from "./dom.js";

const MAX_UPLOAD = 2 ** 20; // the server's limit; a browser may hide its refusal behind a broken connection

export async function readBoards(file) {
  if (file.size > MAX_UPLOAD) throw new Refusal("the file is over the limit of 1 MiB. Split it, or use whist analyse");
  return upload("pbn/read", file);
}

export async function download(board) {
  const { text } = await post("pbn/write", board);
  const href = URL.createObjectURL(new Blob([text], { type: "text/x-pbn" }));
  el("a", { href, download: `whist-deal-${board.number ?? 1}.pbn` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
