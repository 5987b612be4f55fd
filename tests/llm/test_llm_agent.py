import copy
import json
import logging
import pickle
import threading
import traceback

import numpy as np
import pytest
from playing import tables_after

import whist_env
from whist_env import load_agent, play_match
from whist_env.errors import AgentError, MatchError, WhistError
from whist_env.text import PROMPT_VERSION, card_text

pytestmark = pytest.mark.filterwarnings("ignore:.*no usable reply")

KEY = "made-up-key-0123456789"


def opening(n=1):
    return tables_after(0, n).observe()


@pytest.mark.parametrize("rules", [{}, {"ranks": 5, "trump": ["NT", "H"]}])
def test_the_text_is_enough_to_play_exactly_as_the_heuristic(server, rules, tmp_path):
    name = f"{server.agent},transcript={tmp_path / 'talk.jsonl'}"
    results = [
        play_match(agent, "heuristic-v1", 3, progress=False, **rules) for agent in (name, "heuristic-v1")
    ]
    assert results[0].figures == results[1].figures
    lines = [json.loads(line) for line in (tmp_path / "talk.jsonl").read_text("utf-8").splitlines()]
    assert len(lines) == len(server.requests)
    assert not any(line["unusable"] for line in lines)


def test_every_card_is_the_heuristics_and_forced_cards_cost_no_request(server):
    agent, heuristic, unforced = load_agent(server.agent), load_agent("heuristic-v1"), 0
    tables = whist_env.Tables(4, seed=1, autoreset=False)
    while not tables.done.all():
        cards = agent.act(observation := tables.observe())
        assert cards.tolist() == heuristic.act(observation).tolist()
        unforced += (observation["action_mask"].sum(axis=1) > 1).sum()
        tables.step(cards)
    assert len(server.requests) == unforced < 4 * 48
    tokens = {"prompt_tokens": 100 * unforced, "completion_tokens": 7 * unforced}
    assert agent.counters == {"decisions": unforced, "unusable": 0, "requests": unforced, **tokens}
    assert {request["model"] for request in server.requests} == {"org/model:7b"}


def test_a_batch_is_asked_concurrently_up_to_the_limit(server):
    together, crowd, answer, sizes = threading.Barrier(4, timeout=30), [], server.answer, []

    def wait_for_the_others(request):
        crowd.append(request)
        sizes.append(len(crowd))
        together.wait()
        crowd.pop()
        return answer(request)

    server.answer = wait_for_the_others
    cards = load_agent(server.agent, concurrency=4, max_retries=0).act(opening(8))
    assert cards.tolist() == load_agent("heuristic-v1").act(opening(8)).tolist()
    assert max(sizes) == 4


@pytest.mark.parametrize("reply", ["No idea.", "", None])
def test_two_unusable_replies_give_a_seeded_random_card(server, reply):
    server.answer = lambda request: reply
    agent = load_agent(server.agent, seed=1)
    cards = agent.act(opening(6))
    assert opening(6)["action_mask"][np.arange(6), cards].all()
    assert (agent.counters["decisions"], agent.counters["unusable"], len(server.requests)) == (6, 6, 12)
    assert agent.act(opening(6)).tolist() != cards.tolist()
    agent.reseed(1)
    assert agent.act(opening(6)).tolist() == cards.tolist()


def test_the_transcript_has_both_attempts_and_keeps_earlier_lines(server, tmp_path):
    view, path = whist_env.decode(opening()), tmp_path / "new" / "talk.jsonl"
    wrong, right = card_text(view.unseen[0]), card_text(view.legal[3])
    server.answer = lambda request: wrong if len(request["messages"]) == 1 else right
    for _ in range(2):
        agent = load_agent(f"{server.agent},temperature=0,max_tokens=9", transcript=path)
        assert agent.act({key: values[0] for key, values in opening().items()}) == view.legal[3]
    first, second = map(json.loads, path.read_text("utf-8").splitlines())
    assert first == second
    assert first["messages"] == [*server.requests[1]["messages"], {"role": "assistant", "content": right}]
    assert f"You do not hold {wrong}" in first["messages"][2]["content"]
    assert (first["card"], first["unusable"], first["prompt_version"]) == (right, False, PROMPT_VERSION)
    assert (server.requests[0]["temperature"], server.requests[0]["max_tokens"]) == (0, 9)


def test_a_reply_that_fills_the_context_leaves_room_for_the_second_request(server, tmp_path):
    endless, card = "Let me see, the QS or the KS. " * 3000 + "\ud83c", whist_env.decode(opening()).legal[3]

    def answer(request):
        if len(str(request["messages"])) > 3000:
            return 400, {"error": "the context is full"}
        if len(request["messages"]) > 1:
            return [{"type": "thinking", "thinking": "2C"}, {"type": "text", "text": card_text(card)}]
        return 200, {"choices": [{"message": {"content": endless}, "finish_reason": "length"}]}

    server.answer = answer
    assert load_agent(server.agent, transcript=tmp_path / "talk.jsonl").act(opening()).tolist() == [card]
    line = json.loads((tmp_path / "talk.jsonl").read_text("utf-8"))
    assert (line["messages"][1]["content"], line["unusable"]) == (endless[:-1] + "?", False)
    assert "too long" in line["messages"][2]["content"]


@pytest.mark.parametrize("ending", ["length", "model_length", "content_filter", "a_reason_of_its_own"])
def test_a_reply_that_did_not_end_normally_is_asked_for_again(server, ending):
    mentioned, chosen = whist_env.decode(opening()).legal[:2]
    answers = iter([server.completion(f"Card: {card_text(mentioned)}", ending), card_text(chosen)])
    server.answer = lambda request: next(answers)
    assert load_agent(server.agent).act(opening()).tolist() == [chosen]


@pytest.mark.parametrize(
    "usage",
    [
        {"completion_tokens": 4, "total_tokens": 1404},
        {
            "completion_tokens": 904,
            "total_tokens": 1404,
            "completion_tokens_details": {"reasoning_tokens": 900},
        },
        {"completion_tokens": 904, "total_tokens": None},
    ],
)
def test_reasoning_tokens_are_counted_once(server, usage):
    answer = server.answer
    server.answer = lambda request: server.completion(answer(request), usage={"prompt_tokens": 500, **usage})
    agent = load_agent(server.agent)
    agent.act(opening())
    assert (agent.counters["prompt_tokens"], agent.counters["completion_tokens"]) == (500, 904)


def test_a_seed_and_other_fields_are_sent_only_if_they_are_given(server):
    load_agent(server.agent, seed=5).act(opening())
    agent = load_agent(server.agent + ',extra_body={"top_k":2,"thinking":{"on":false}},seed=3')
    agent.reseed(4)
    agent.act(opening())
    plain, full = server.requests
    assert full == {**plain, "seed": 3, "top_k": 2, "thinking": {"on": False}}
    assert "seed" not in plain
    assert (agent.details["seed"], agent.details["extra_body"]["top_k"]) == (3, 2)


def test_short_recall_comes_from_the_setting_or_from_the_observation(server):
    server.answer = lambda request: "?"
    load_agent(server.agent, recall="last_trick").act(tables_after(12, 1).observe())
    load_agent(server.agent).act(tables_after(12, 1, recall="last_trick").observe())
    assert server.requests[0]["messages"] == server.requests[2]["messages"]
    assert "Trick 2" not in server.requests[0]["messages"][0]["content"]


def test_a_result_shows_that_a_model_is_broken(server):
    server.answer = lambda request: "I like turtles."
    result = play_match(server.agent, "heuristic", 2, progress=False, ranks=3)
    player = result.to_dict()["players"]["a"][0]
    assert player["details"]["prompt_version"] == PROMPT_VERSION
    assert player["counters"]["unusable"] == player["counters"]["decisions"] == len(server.requests) / 2 > 0
    assert player["counters"]["completion_tokens"] == 7 * len(server.requests)


def test_a_failing_server_stops_the_match_and_the_finished_deals_are_kept(server):
    name, answer = f"{server.agent},concurrency=1", server.answer
    expected = play_match(name, "random", 2, progress=False, ranks=3)
    limit = 2 * len(server.requests)
    server.answer = lambda request: answer(request) if len(server.requests) <= limit else (500, "on fire")
    with pytest.raises(MatchError, match=r"500.*on fire") as caught:
        play_match(f"{name},max_retries=2", "random", 50, progress=False, ranks=3)
    assert caught.value.result.surplus.tolist() == expected.surplus.tolist()
    assert len(server.requests) == limit + 3


@pytest.mark.parametrize(
    ("status", "cause"),
    [(401, "refused the key"), (404, "for the model 'org/model:7b'"), (200, "not answer with a chat")],
)
def test_an_error_gives_its_cause_and_not_the_key_that_the_server_echoes(server, monkeypatch, status, cause):
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    server.answer = lambda request: (status, {"error": {"message": f"Bad {request['authorization']}"}})
    with pytest.raises(MatchError, match=rf"{cause}.*Bad Bearer \[key\]") as caught:
        play_match(server.agent, "random", 1, progress=False)
    assert KEY not in "".join(traceback.format_exception(caught.value))
    assert server.requests[0]["authorization"] == f"Bearer {KEY}"


def test_a_dead_server_is_named(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(AgentError, match=rf"127.0.0.1:{server.server_port} cannot be reached"):
        load_agent(server.agent, max_retries=0).act(opening())


def test_the_key_reaches_only_the_server(server, monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("OTHER_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    server.answer = lambda request: request["authorization"]
    agent = load_agent(server.agent, key_variable="OTHER_KEY", transcript=tmp_path / "talk.jsonl")
    result = play_match(agent, "random", 1, progress=False, ranks=2)
    written = [
        result.to_dict(),
        pickle.dumps(agent),
        caplog.text,
        (tmp_path / "talk.jsonl").read_text("utf-8"),
    ]
    assert "Bearer [key]" in written[-1]
    assert KEY not in str(written)
    assert copy.deepcopy(agent).act(opening()) == agent.act(opening())


@pytest.mark.parametrize(
    "name",
    [
        "llm:m,base_url={url},api_key=secret",
        "llm:m,base_url={url},api-key=secret",
        "llm:m,base_url={url},key_variable=secret",
        'llm:m,base_url={url},extra_body={{"api_key":"secret"}}',
        "llm:m,base_url={url}?key=secret",
        "llm:m,base_url=http://me:secret@127.0.0.1:{port}/v1",
        "llm:m,base_url={url}/{key}",
        "llm:m,base_url={url},max_retries={key}",
        "llm:{key},base_url={url}",
        "llm:sk-secret-secret-secret-secret,base_url={url}",
    ],
)
def test_a_key_in_the_name_is_refused_and_not_repeated(server, monkeypatch, name):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(AgentError) as caught:
        play_match(name.format(url=server.url, port=server.server_port, key=KEY), "random", 1)
    assert "secret" not in str(caught.value)
    assert KEY not in str(caught.value)
    assert not server.requests


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("llm:,base_url={url}", "llm:MODEL"),
        ("llm:m,base_url=127.0.0.1/v1", "must have the form"),
        ("llm:m,base_url={url},concurency=4", "Did you mean 'concurrency'"),
        ("llm:m,base_url={url},concurrency=0", "concurrency must be"),
        ("llm:m,base_url={url},resume=true", "add transcript=FILE"),
        ("llm:m,base_url={url},extra_body={{top_k:2}}", "must be a JSON object"),
        ('llm:m,base_url={url},extra_body={{"stream":true}}', "cannot have 'stream'"),
        ("llm:m,base_url={url},transcript=.", "cannot write the transcript"),
    ],
)
def test_bad_settings_are_refused_on_loading(server, name, cause):
    with pytest.raises(WhistError, match=cause):
        load_agent(name.format(url=server.url))


@pytest.mark.parametrize("name", ["llm:m", "llm:m,base_url=", "llm:m,base_url=null"])
def test_without_a_server_it_refuses_to_load(server, monkeypatch, name):
    monkeypatch.setattr("openai.OpenAI", None)  # so that nothing could be sent even if it did load
    monkeypatch.setenv("OPENAI_BASE_URL", " ")
    with pytest.raises(AgentError, match="needs a server"):
        load_agent(name)


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_the_server_may_come_from_the_clients_variable(server, monkeypatch, ending):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url + ending)
    load_agent("llm:m").act(opening())
    assert [request["path"] for request in server.requests] == ["/v1/chat/completions"]
