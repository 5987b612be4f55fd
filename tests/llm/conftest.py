import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from whist_env import card_name, load_agent, parse_card
from whist_env.cards import NO_CARD, NO_TRUMP, SUIT_NAMES, bitboard
from whist_env.engine.game import begin_play, play_card
from whist_env.engine.record import TABLE

SEATS = ("you", "left opponent", "partner", "right opponent")


def heuristic_reply(prompt):
    """What `heuristic-v1` would answer, knowing nothing but the text."""

    def cards(start):
        lines = " ".join(re.findall(rf"^{start}.*", prompt, re.MULTILINE))
        return [parse_card(suit + rank) for rank, suit in re.findall(r"\b(10|[2-9JQKA])([CDHS])\b", lines)]

    dealer, trump = re.search(r"^Dealer: (.+)\nTrumps: (.+)", prompt, re.MULTILINE).groups()
    views = np.zeros(1, TABLE)
    trump = NO_TRUMP if trump == "none" else SUIT_NAMES.index(trump)
    begin_play(views[0], SEATS.index(dealer), trump, [*cards("The dealer showed"), NO_CARD][0])
    for card in cards(r"Trick \d"):
        play_card(views[0], card)
    views["hands"][0, 0] = bitboard(cards("Your hand"))
    views["ranks"] = int(re.search(r"was dealt (\d+) cards", prompt)[1])
    suit, rank = card_name(load_agent("heuristic-v1").choose(views)[0])
    return f"The AS and the 2C have crossed my mind.\n\n**Card:** {rank}{suit}"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request |= {"path": self.path, "authorization": self.headers["Authorization"]}
        self.server.requests.append(request)
        answer = self.server.answer(request)
        if not isinstance(answer, tuple):
            answer = self.server.completion(answer)
        body = json.dumps(answer[1]).encode()
        self.send_response(answer[0])
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        for name, value in self.server.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`answer(request)` gives the text of a reply, or a status and a body."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests = []
        self.headers = {}
        self.answer = lambda request: heuristic_reply(request["messages"][0]["content"])
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.agent = f"llm:org/model:7b,base_url={self.url}"

    @staticmethod
    def completion(text, finish_reason="stop", usage=None, **message):
        choice = {
            "message": {"role": "assistant", "content": text, **message},
            "finish_reason": finish_reason,
        }
        usage = usage or {"prompt_tokens": 100, "completion_tokens": 7}
        return 200, {"model": "model-2026", "choices": [choice], "usage": usage}


@pytest.fixture
def reply_as_heuristic():
    return heuristic_reply


@pytest.fixture
def server(monkeypatch):
    pytest.importorskip("openai")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setattr("whist_env.agents.llm.server.BACKOFF", lambda state: 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
