import pytest
from web.visits import SETUP, finished_board, move, open_game, play_until

from whist_env.pbn import parse_pbn
from whist_env.table.routes import MAX_BOARDS, MAX_NOTES

DEAL = "N:AKQJT98765432... .AKQJT98765432.. ..AKQJT98765432. ...AKQJT98765432"
CHESS = b'[Event "Club"]\n[Result "1-0"]\n\n1. e4 e5 1-0'


def test_a_revoke_is_taken_back_with_the_reason(client):
    def can_revoke(state):
        return 0 < len(state["legal"]) < state["scene"]["counts"][2]

    state = play_until(client, open_game(client).json(), can_revoke)
    wrong = next(card for card in state["scene"]["hands"][2] if card not in state["legal"])
    assert "must follow suit" in move(client, state, "play", card=wrong).json()["error"]
    assert client.get(f"/api/games/{state['key']}").json() == state


def test_a_move_sent_twice_is_made_once(client):
    state = open_game(client).json()
    assert [move(client, state).status_code for _ in range(2)] == [200, 409]


@pytest.mark.parametrize(
    ("rules", "word"),
    [
        ({"points_to_win": 0}, "points_to_win"),
        ({"trump": ["H", "X"]}, "trump"),
        ({"episode": "set"}, "episode"),
        ({"points_to_win": 2.5}, "points to win: input should be a valid integer"),
    ],
)
def test_bad_rules_are_named(client, rules, word):
    assert word in open_game(client, rules=rules).json()["error"]


def test_a_deal_survives_download_upload_and_replay(client):
    board = finished_board(client)
    text = client.post("/api/pbn/write", json=board).json()["text"]
    assert len(parse_pbn(text, strict=True)[0].plays) == 52
    assert client.post("/api/pbn/read", content=text).json() == {
        "boards": [board],
        "notes": [],
        "points_to_win": 5,
    }
    again = play_until(client, open_game(client, board).json(), lambda state: state["board"])
    assert (again["board"]["deal"], again["waiting_for"]) == (board["deal"], "nothing")


def test_a_download_carries_its_rules_into_a_review_and_a_replay_at_another_table(client):
    state = open_game(client, rules={"honours": True, "points_to_win": 10}).json()
    board = play_until(client, state, lambda state: state["board"])["board"]
    text = client.post("/api/pbn/write", json=board).json()["text"]
    (opened,) = client.post("/api/pbn/read", content=text).json()["boards"]
    other = {"honours": False, "points_to_win": 1}
    scenes = client.post("/api/review/scenes", json={"board": opened, "rules": other}).json()["scenes"]
    assert scenes[-1]["points_to_win"] == 10
    rules = open_game(client, opened, rules=other).json()["setup"]["rules"]
    assert (rules["honours"], rules["points_to_win"]) == (True, 10)


def test_a_rotation_in_words_goes_on_from_game_to_game(client):
    setup, dealt, trumps = {**SETUP, "rules": {"episode": "deal", "trump": "hearts, spades"}}, 0, []
    for _ in range(3):
        state = client.post("/api/games", json={"setup": setup, "dealt": dealt}).json()
        state = play_until(client, state, lambda state: state["board"])
        setup, dealt = state["setup"], state["dealt"]
        trumps.append(state["scene"]["trump"])
    assert (trumps, setup["rules"]["trump"]) == (["H", "S", "H"], ["H", "S"])


def test_an_agent_that_has_thought_has_not_yet_played(client):
    state = open_game(client, south="random").json()
    state = play_until(client, state, lambda state: state["scene"]["turn"] == 2)
    assert move(client, state, "think").json() == state
    assert client.get(f"/api/games/{state['key']}/hint").json()["moves"] == state["moves"]
    assert move(client, state).json()["scene"]["counts"][2] == 12


def test_only_the_deals_that_have_ended_are_given_for_review(client):
    state = open_game(client, rules={"points_to_win": 20}).json()
    boards = f"/api/games/{state['key']}/boards"
    assert client.get(boards).json() == {"boards": []}
    ended = play_until(client, state, lambda state: state["board"])
    move(client, move(client, ended).json())
    assert client.get(boards).json() == {"boards": [ended["board"]]}


def test_a_board_from_a_longer_game_can_be_reviewed_and_replayed(client):
    board = {"deal": {"deal": DEAL, "turn_up": "HA", "score": [8, 2]}}
    (scene,) = client.post("/api/review/scenes", json={"board": board}).json()["scenes"]
    assert scene["score"] == open_game(client, board).json()["scene"]["score"] == [8, 2]


def test_a_review_has_open_hands_and_an_opinion_for_each_card(client):
    board = finished_board(client)
    scenes = client.post("/api/review/scenes", json={"board": board}).json()["scenes"]
    assert [sum(map(len, scene["hands"])) for scene in scenes] == list(range(52, -1, -1))
    for trick in range(13):
        request = {"board": board, "agent": "heuristic", "trick": trick}
        opinions = client.post("/api/review/opinions", json=request).json()["opinions"]
        assert len(opinions) == 4
        for ply, opinion in enumerate(opinions, 4 * trick):
            assert (
                scenes[ply]["turn"] != 0 or board["plays"][ply] in opinion["choices"]
            )  # North was that agent
    request["agent"] = "json:loads"
    assert "cannot be seated" in client.post("/api/review/opinions", json=request).json()["error"]


def test_costs_come_from_the_solver(client):
    pytest.importorskip("endplay")
    from whist_env.agents.solver import card_costs
    from whist_env.table.messages import BoardMessage

    record = finished_board(client)
    board = BoardMessage(**record).board()
    costs = client.post("/api/review/costs", json={"board": record}).json()["costs"]
    assert costs == card_costs(board.deal, board.plays) and any(costs)


def test_without_the_solver_the_review_says_how_to_get_it(client, monkeypatch):
    monkeypatch.setattr("whist_env.table.review.solver_available", lambda: False)
    study = {"board": finished_board(client)}
    assert ".[solver]" in client.post("/api/review/costs", json=study).json()["error"]
    assert client.post("/api/review/scenes", json=study).status_code == 200


@pytest.mark.parametrize(
    "board",
    [
        {"deal": {}},
        {"deal": {"deal": "N:AK"}},
        {"deal": {"deal": DEAL, "turn_up": "HA"}, "plays": ["SA"]},
        {"deal": {"deal": DEAL, "turn_up": ["HA"], "dealer": {}}},
        {"deal": {"deal": DEAL, "turn_up": "HA", "score": [10**30, 0]}},
        {"deal": {"deal": DEAL, "turn_up": "HA"}, "result": [1]},
    ],
)
def test_a_bad_board_never_reaches_the_solver(client, board):
    assert client.post("/api/review/costs", json={"board": board}).status_code == 400


@pytest.mark.parametrize("data", [b"", b"just words", bytes(range(256)), b'[Deal "N:AK"]', CHESS])
def test_a_file_without_boards_is_refused(client, data):
    response = client.post("/api/pbn/read", content=data)
    assert (response.status_code, response.json()["error"][:8]) == (400, "The file")
    assert data != CHESS or "not a PBN file" in response.json()["error"]


def test_a_long_file_is_cut_short_with_notes(client):
    text = f'[Dealer "N"]\n[Deal "{DEAL}"]\n\n' * (MAX_BOARDS + 1) + '[Dealer "N"]\n[Deal "N:AK"]\n\n' * 30
    answer = client.post("/api/pbn/read", content=text).json()
    assert (len(answer["boards"]), len(answer["notes"])) == (MAX_BOARDS, MAX_NOTES + 2)


@pytest.mark.parametrize(("highest", "target"), [(2, 5), (4, 5), (6, 7), (8, 10)])
def test_the_boards_of_a_file_without_rules_share_a_customary_target(client, highest, target):
    text = "".join(f'[Dealer "N"]\n[Deal "{DEAL}"]\n[WhistScore "NS 0 EW {n}"]\n\n' for n in (0, highest))
    assert client.post("/api/pbn/read", content=text).json()["points_to_win"] == target


def test_public_files_open(client, shared_data):
    for path in sorted((shared_data / "pbn").glob("*.pbn")):
        answer = client.post("/api/pbn/read", content=path.read_bytes()).json()
        for board in answer["boards"][:3] if "error" not in answer else ():
            scenes = client.post("/api/review/scenes", json={"board": board}).json()["scenes"]
            assert len(scenes) == len(board["plays"]) + 1
        assert answer.get("boards") or "line" in answer["error"]
