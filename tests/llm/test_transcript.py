import json
import random
import shutil
import zlib
from pathlib import Path

import pytest
from playing import tables_after

import whist_env
from whist_env import load_agent, play_match
from whist_env.errors import MatchError
from whist_env.text import card_text, prompt

pytestmark = pytest.mark.filterwarnings("ignore:.*(no usable reply|not reused)")

VERSION_1 = Path(__file__).with_name("transcript_v1.jsonl")


def lines_of(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def erratic(request, rng):
    """A legal card, or else nonsense."""
    legal = request["messages"][0]["content"].split("Your legal cards: ")[1].splitlines()[0].split()
    return rng.choice([*legal, "Hello", "Goodbye"])


def outcome(result):
    return result.surplus.tolist(), [side[0].get("counters") for side in result.players.values()]


@pytest.mark.parametrize("limit", [3, 10, 25])
def test_a_resumed_match_pays_for_nothing_twice_and_ends_as_an_unbroken_one(server, tmp_path, limit):
    def answer(request):
        if len(paid) >= credit:
            return 402, "out of credit"
        paid.append(request)
        return erratic(request, random.Random(zlib.crc32(str(request["messages"]).encode())))

    def match(name):
        return play_match(f"{name},concurrency=2", "random", 4, progress=False, ranks=4)

    server.answer, paid, credit = answer, [], 1000
    unbroken, needed = match(server.agent), len(paid)
    name = f"{server.agent},transcript={tmp_path / 'talk.jsonl'},resume=true"
    paid, credit = [], limit
    with pytest.raises(MatchError, match="out of credit"):
        match(name)
    credit = 1000
    assert outcome(match(name)) == outcome(unbroken)
    assert outcome(match(name)) == outcome(unbroken)
    assert len(paid) == needed
    assert sum(line["prompt_tokens"] for line in lines_of(tmp_path / "talk.jsonl")) == 100 * needed


def test_each_table_gets_its_own_reply_back_when_both_saw_one_position(server, tmp_path):
    rng, name = random.Random(0), f"{server.agent},transcript={tmp_path / 'talk.jsonl'}"
    server.answer = lambda request: erratic(request, rng)
    first = play_match(name, name, 6, progress=False, ranks=4)
    prompts = [line["messages"][0]["content"] for line in lines_of(tmp_path / "talk.jsonl")]
    assert len(set(prompts)) < len(prompts)
    server.requests.clear()
    again = play_match(f"{name},resume=true", f"{name},resume=true", 6, progress=False, ranks=4)
    assert (outcome(again), server.requests) == (outcome(first), [])


def test_a_longer_match_with_other_concurrency_reuses_the_replies(server, tmp_path):
    name = f"{server.agent},transcript={tmp_path / 'talk.jsonl'},resume=true"
    play_match(name, "heuristic-v1", 2, progress=False, ranks=4)
    result = play_match(f"{name},concurrency=1", "heuristic-v1", 3, progress=False, ranks=4)
    assert result.players["a"][0]["counters"]["requests"] == len(server.requests)


@pytest.mark.parametrize("change", [{"temperature": 1}, {"extra_body": {"top_k": 1}}, {"resume": False}])
def test_replies_are_not_reused_under_other_settings(server, tmp_path, change):
    settings = {"transcript": tmp_path / "talk.jsonl", "resume": True}
    for changed in (change, {}, change) if "resume" in change else (change, {}, {}):
        load_agent(server.agent, **settings | changed).act(tables_after(0, 1).observe())
    assert len(server.requests) == 2


def test_half_a_line_costs_only_its_own_reply(server, tmp_path):
    path, seen = tmp_path / "talk.jsonl", tables_after(0, 3).observe()
    load_agent(server.agent, transcript=path).act(seen)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n")[:-50])
    for _ in range(2):
        load_agent(server.agent, transcript=path, resume=True).act(seen)
    assert len(server.requests) == 4


def test_a_transcript_of_prompt_version_1_is_kept_and_not_reused(server, tmp_path):
    path, seen = Path(shutil.copy(VERSION_1, tmp_path)), tables_after(0, 1, ranks=3).observe()
    with pytest.warns(UserWarning, match="1 of the 1 lines .* are not reused"):
        load_agent(server.agent, transcript=path, resume=True).act(seen)
    old, new = lines_of(path)
    assert [old] == lines_of(VERSION_1)
    assert old.keys() <= new.keys()
    assert old["messages"][0]["content"] == prompt(seen)


@pytest.mark.parametrize("where", ["reasoning_content", "reasoning", "parts"])
def test_the_reasoning_and_the_servers_name_for_the_model_are_kept(server, tmp_path, where):
    seen = tables_after(0, 1).observe()
    card = card_text(whist_env.decode(seen).legal[0])
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Why"}]},
        {"type": "text", "text": card},
    ]
    answer = server.completion(parts) if where == "parts" else server.completion(card, **{where: "Why"})
    server.answer = lambda request: answer
    load_agent(server.agent, transcript=tmp_path / "talk.jsonl").act(seen)
    [reply] = lines_of(tmp_path / "talk.jsonl")[0]["replies"]
    assert (reply["text"], reply["reasoning"], reply["model"]) == (card, "Why", "model-2026")


@pytest.mark.parametrize(("episode", "recall"), [("deal", "last_trick"), ("game", "deal")])
def test_each_line_joins_one_turn_of_the_saved_boards(server, tmp_path, episode, recall):
    name = f"{server.agent},recall={recall},transcript={tmp_path / 'talk.jsonl'}"
    result = play_match(name, "random", 1, progress=False, episode=episode, keep_boards=True)
    whist_env.write_pbn(tmp_path / "match.pbn", result.boards())
    turns = []
    for board in whist_env.read_pbn(tmp_path / "match.pbn"):
        views = whist_env.decode_batch(board.positions().observe(), recall)
        for view, seat, card in zip(views, board.seats, board.plays, strict=False):
            if board.players[seat].startswith("llm:") and len(view.legal) > 1:
                turns.append((prompt(view), card_text(card)))
    lines = [(line["messages"][0]["content"], line["card"]) for line in lines_of(tmp_path / "talk.jsonl")]
    assert sorted(lines) == sorted(set(turns))
