"""How much faster a language model plays a match when its tables are asked concurrently.

The server is a local stand-in that takes 0.2 seconds over each reply. It needs the `llm` extra.

python benchmarks/llm_concurrency.py [--deals 32] [--ranks 13]
"""

import argparse
import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from whist_env import load_agent, play_match

SECONDS_A_REPLY = 0.2


class Handler(BaseHTTPRequestHandler):
    """Answers with the first legal card."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        card = request["messages"][0]["content"].split("Your legal cards:")[1].split()[0]
        body = json.dumps({"choices": [{"message": {"role": "assistant", "content": card}}]}).encode()
        time.sleep(SECONDS_A_REPLY)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


def replies_a_second(url: str, concurrency: int, deals: int, ranks: int) -> float:
    agent = load_agent("llm:stand-in", base_url=url, concurrency=concurrency)
    began = time.perf_counter()
    play_match(agent, "heuristic", deals, progress=False, ranks=ranks)
    return float(agent.counters["requests"] / (time.perf_counter() - began))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deals", type=int, default=32)
    parser.add_argument("--ranks", type=int, default=13)
    arguments = parser.parse_args()
    os.environ["no_proxy"] = "127.0.0.1"
    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        replies_a_second(url, 1, 1, ranks=2)  # loads the client and the compiled code
        serial = replies_a_second(url, 1, 1, arguments.ranks)
        print(f"concurrency 1: {serial:.1f} replies a second")
        for concurrency in (16, 32):
            rate = replies_a_second(url, concurrency, arguments.deals, arguments.ranks)
            print(
                f"concurrency {concurrency}: {rate:.1f} replies a second, {rate / serial:.1f} times as many"
            )
