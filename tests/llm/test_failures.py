"""A server's failures are waited out, are never scored as the model's play, and lose nothing paid for."""

import json
import threading
from types import SimpleNamespace

import pytest
from playing import tables_after

from whist_env import load_agent, play_match
from whist_env.errors import AgentError, MatchError

TEMPORARY = [
    (429, {"error": {"message": "slow down"}}),
    (503, "loading the model"),
    (200, {"error": {"code": 502, "message": "the upstream was busy"}}),
    (200, {"error": "overloaded"}),
    (200, {"choices": []}),
    (200, {"choices": [{"message": {"content": "Card: 2C"}, "finish_reason": "error"}]}),
    (200, {"choices": [{"message": {"content": ""}, "finish_reason": "stop", "error": {"code": 429}}]}),
]


@pytest.mark.parametrize("failure", TEMPORARY)
def test_a_temporary_failure_is_retried_and_announced(server, failure, capsys):
    answer, seen = server.answer, tables_after(0, 1).observe()
    server.answer = lambda request: failure if len(server.requests) <= 10 else answer(request)
    agent = load_agent(server.agent)
    assert agent.act(seen) == load_agent("heuristic-v1").act(seen)
    assert (agent.counters["requests"], agent.counters["unusable"]) == (1, 0)
    assert "Retry 10 of 10 in 0 s: the server at 127.0.0.1" in capsys.readouterr().err


@pytest.mark.parametrize("failure", TEMPORARY)
def test_an_outage_stops_the_match_without_a_score(server, failure):
    server.answer = lambda request: failure
    with pytest.raises(MatchError, match="the server at"):
        play_match(f"{server.agent},max_retries=1", "random", 1, progress=False, ranks=3)


@pytest.mark.parametrize("failure", [(401, "who?"), (404, "what?"), (200, {"error": {"code": 402}})])
def test_a_refused_request_is_not_repeated_and_nothing_more_is_sent(server, failure):
    server.answer = lambda request: failure
    with pytest.raises(AgentError):
        load_agent(server.agent, concurrency=1).act(tables_after(0, 4).observe())
    assert len(server.requests) == 1


def test_the_default_retries_last_five_minutes():
    backoff = pytest.importorskip("whist_env.agents.llm.server", exc_type=ImportError).BACKOFF
    assert 300 < sum(backoff(SimpleNamespace(attempt_number=number)) for number in range(1, 11)) < 310


def test_the_servers_own_wait_is_kept_until_another_request_is_refused(server, capsys):
    server.headers = {"Retry-After": "500"}
    announced, said = threading.Event(), []

    def answer(request):
        if request is server.requests[0]:
            return 429, "slow down"
        while "in 500 s" not in "".join(said) and not announced.wait(0.01):
            said.append(capsys.readouterr().err)
        return 401, "who?"

    server.answer = answer
    try:
        with pytest.raises(AgentError, match="401"):
            load_agent(server.agent, timeout=30).act(tables_after(0, 2).observe())
    finally:
        announced.set()
    assert len(server.requests) == 2


def test_replies_that_were_on_their_way_at_a_failure_are_recorded(server, tmp_path):
    all_sent, answer = threading.Barrier(4, timeout=30), server.answer

    def refuse_one(request):
        return (400, "out of credit") if all_sent.wait() == 0 else answer(request)

    server.answer = refuse_one
    agent = load_agent(server.agent, transcript=tmp_path / "talk.jsonl")
    with pytest.raises(AgentError, match="out of credit"):
        agent.act(tables_after(0, 4).observe())
    assert agent.counters["prompt_tokens"] == 300
    assert len((tmp_path / "talk.jsonl").read_text("utf-8").splitlines()) == 3


def test_tokens_that_a_failure_was_charged_for_are_recorded(server, tmp_path):
    server.answer = lambda request: server.completion("Let me th", "error")
    agent = load_agent(server.agent, max_retries=2, transcript=tmp_path / "talk.jsonl")
    with pytest.raises(AgentError):
        agent.act(tables_after(0, 1).observe())
    line = json.loads((tmp_path / "talk.jsonl").read_text("utf-8"))
    assert (line["card"], line["prompt_tokens"], agent.counters["prompt_tokens"]) == (None, 300, 300)
