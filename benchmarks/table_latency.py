"""How long the browser waits for an agent's card and for a hint, over HTTP from a fresh `whist play`.

python benchmarks/table_latency.py [AGENT] [--deals N]
"""

import argparse
import http.client
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from typing import Any

import numpy as np


class Visitor:
    """Makes the page's requests on one connection, and times them."""

    def __init__(self, port: int) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self.milliseconds: dict[str, list[float]] = defaultdict(list)

    def ask(self, label: str, path: str, body: dict[str, Any] | None = None) -> Any:
        method, data = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        start = time.perf_counter()
        self._connection.request(method, f"/api/{path}", data, {"Content-Type": "application/json"})
        answer = json.load(self._connection.getresponse())
        self.milliseconds[label].append(1000 * (time.perf_counter() - start))
        return answer

    def play_deal(self, setup: dict[str, Any]) -> None:
        state = self.ask("new game", "games", {"setup": setup})
        game = f"games/{state['key']}"
        while state["board"] is None:
            move = {"moves": state["moves"]}
            if state["waiting_for"] == "agent":
                state = self.ask("agent's card", f"{game}/advance", move)
            else:
                card = self.ask("hint", f"{game}/hint")["opinion"]["choices"][0]
                state = self.ask("own card", f"{game}/play", {**move, "card": card})


def measure(agent: str, deals: int) -> dict[str, list[float]]:
    options = ["--no-browser", "--port", "0", "--seed", "0", "--partner", agent, "--opponents", agent]
    command = [sys.executable, "-m", "whist_env", "play", *options]
    with (
        tempfile.TemporaryDirectory() as home,  # so that these games do not displace the user's saved ones
        subprocess.Popen(
            command,
            env=os.environ | dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "APPDATA"), home),
            stdout=subprocess.PIPE,
            text=True,
        ) as server,
    ):
        try:
            port = re.search(r":(\d+)/", server.stdout.readline() if server.stdout else "")
            if port is None:
                sys.exit("the table did not open")
            visitor = Visitor(int(port[1]))
            setup = visitor.ask("room", "room")["defaults"]
            for _ in range(deals):
                visitor.play_deal(setup)
        finally:
            server.send_signal(signal.SIGINT)
    return visitor.milliseconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", nargs="?", default="champion")
    parser.add_argument("--deals", type=int, default=20)
    arguments = parser.parse_args()
    times = measure(arguments.agent, arguments.deals)
    print(f"{'milliseconds':<14}{'requests':>9}{'first':>8}{'median':>8}{'99%':>8}{'slowest':>8}")
    for label in ("agent's card", "hint", "own card"):
        figures = (times[label][0], *np.percentile(times[label], [50, 99, 100]))
        print(f"{label:<14}{len(times[label]):>9}" + "".join(f"{figure:8.1f}" for figure in figures))
    ratio = np.median(times["agent's card"]) / np.median(times["own card"])
    print(f"An agent's card takes {ratio:.1f} times as long as one's own, for which no agent thinks.")


if __name__ == "__main__":
    main()
