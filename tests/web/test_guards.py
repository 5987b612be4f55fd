import re
from pathlib import Path

import pytest
from web.visits import SETUP, move, open_game, play_until

import whist_env.table
from whist_env.errors import AgentError, InvalidInputError
from whist_env.table.roster import Roster
from whist_env.table.server import MAX_BODY, listen


@pytest.mark.parametrize("path", ["/", "/api/room", "/js/main.js"])
def test_only_loopback_names_are_answered(client, path):
    for host in ("127.0.0.1:8452", "localhost:9000", "[::1]:8452", "localhost"):
        assert client.get(path, headers={"Host": host}).status_code == 200
    for host in ("table.invalid", "localhost.table.invalid:8452", "127.0.0.1:8452@table.invalid", ""):
        assert client.get(path, headers={"Host": host}).status_code == 400


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://127.0.0.1:8452", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://table.invalid"}, 403),
        ({"Origin": "http://127.0.0.1:8453"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_only_its_own_page_may_ask(client, headers, status):
    assert client.post("/api/games", json={"setup": SETUP}, headers=headers).status_code == status


def test_a_link_from_elsewhere_opens_the_page_under_a_strict_policy(client):
    response = client.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    policy = response.headers["Content-Security-Policy"]
    assert response.status_code == 200
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


def test_the_page_names_no_other_host_and_writes_no_html():
    files = [path for path in (Path(whist_env.table.__file__).parent / "static").rglob("*") if path.is_file()]
    text = "".join(path.read_text(encoding="utf-8") for path in files)
    assert set(re.findall(r"https?://[^\"]*", text)) == {"http://www.w3.org/2000/svg"}
    assert not re.search("innerHTML|outerHTML|insertAdjacentHTML", text)


def test_it_listens_on_loopback_and_names_a_port_in_use():
    with listen(0) as listener:
        host, port = listener.getsockname()
        assert host == "127.0.0.1"
        with pytest.raises(InvalidInputError, match=f"cannot use port {port}: (?!Unknown)[^(]+ Choose"):
            listen(port)


def test_large_requests_are_refused_with_or_without_a_length(client):
    assert client.post("/api/pbn/read", content=b"%" * MAX_BODY).status_code == 400
    assert client.post("/api/pbn/read", content=b"%" * (MAX_BODY + 1)).status_code == 413
    assert client.post("/api/pbn/read", content=iter([b"%" * MAX_BODY, b"%"])).status_code == 413
    assert client.post("/api/games", content=b" " * (MAX_BODY + 1)).status_code == 413


@pytest.mark.parametrize("seat", ["north", "east", "south", "west", "adviser"])
def test_a_request_cannot_name_its_own_agent(client, tmp_path, monkeypatch, seat):
    (tmp_path / "unlisted.py").write_text("open('imported', 'w').close()")
    monkeypatch.chdir(tmp_path)
    for name in (
        "unlisted:make",
        str(tmp_path),
        "search:unlisted:make",
        "random,seed=1",
        "pimc:999",
        "oracle",
        "",
    ):
        response = open_game(client, **{seat: name})
        assert (response.status_code, "cannot be seated" in response.json()["error"]) == (400, True)
    assert not (tmp_path / "imported").exists()


def test_the_command_line_cannot_seat_the_oracle_either():
    pytest.importorskip("endplay")
    with pytest.raises(AgentError, match="sees hidden cards"):
        Roster(["oracle"])


def cards_named(value):
    return set(re.findall(r"\b[CDHS][2-9TJQKA]\b", str(value)))


@pytest.mark.parametrize("south", [None, "random"])
def test_no_answer_holds_a_hidden_card_before_the_deal_ends(client, south):
    state = open_game(client, south=south, rules={"points_to_win": 20}).json()
    for _ in range(2):
        answers = []
        while state["board"] is None:
            refusals = [move(client, state, "next"), move(client, state, "play", card="no card")]
            answers.append(([state, *(refusal.text for refusal in refusals)], state["scene"]))
            state = move(client, state).json()
        plays, hand = state["board"]["plays"], set(answers[0][1]["hands"][2])
        for ply, (answer, scene) in enumerate(answers):
            assert cards_named(answer) <= hand | set(plays[:ply]) | {
                scene["turn_up"],
                "HK",
            }  # an error's example
            assert cards_named(answer[0]) <= hand | set(plays[:ply]) | {scene["turn_up"]}
            assert not re.search(r"N:|seed|\d{6}", str({**answer[0], "key": "", "run": ""}))
        assert cards_named(state["scene"]) <= {*plays[-8:], scene["turn_up"]}  # nor any of the next deal
        state = move(client, state).json()


@pytest.mark.parametrize("adviser", ["heuristic", "champion"])
def test_answers_do_not_depend_on_where_the_hidden_cards_lie(client, adviser):
    hands = ("AKQJT98765432...", ".AKQJT98765432..", "..AKQJT98765432.", "...AKQJT98765432")
    answers = []
    for north, west in ((0, 3), (3, 0)):
        deal = {"deal": f"N:{hands[north]} {hands[1]} {hands[2]} {hands[west]}", "turn_up": "HA"}
        state = open_game(client, {"deal": deal}, adviser=adviser).json()
        answers.append((client.get(f"/api/games/{state.pop('key')}/hint").json(), state))
    assert answers[0] == answers[1]
    assert len(answers[0][0]["beliefs"]) == 39


def test_a_person_cannot_have_the_hands_open_or_a_hint_for_another_seat(client):
    assert open_game(client, open_hands=True).status_code == 400
    state = play_until(client, open_game(client).json(), lambda state: state["waiting_for"] == "agent")
    assert client.get(f"/api/games/{state['key']}/hint").status_code == 409


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"\xff", b'{"setup": 1}', b'{"setup": {"\\ud800": 1}}', b"[" * 5000, b'{"seed": 1}'],
    ids=range(8),
)
def test_a_malformed_request_gets_a_plain_refusal(client, body):
    response = client.post("/api/games", content=body, headers={"Content-Type": "application/json"})
    assert (response.status_code, list(response.json())) == (400, ["error"])
