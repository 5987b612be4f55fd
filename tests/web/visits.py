"""What the page does, for tests that have no browser."""

SETUP = {"north": "heuristic", "east": "random", "west": "random", "adviser": "heuristic"}


def open_game(client, board=None, **changes):
    return client.post("/api/games", json={"setup": {**SETUP, **changes}, "board": board})


def move(client, state, verb=None, **body):
    """Make the given move, or else any that the game is waiting for."""
    if verb is None:
        verb = {"person": "play", "agent": "advance", "deal": "next"}[state["waiting_for"]]
        body = {"card": state["legal"][0]} if verb == "play" else {}
    return client.post(f"/api/games/{state['key']}/{verb}", json={"moves": state["moves"], **body})


def play_until(client, state, reached):
    while not reached(state):
        state = move(client, state).json()
    return state


def hinted_card(client, state):
    return client.get(f"/api/games/{state['key']}/hint").json()["opinion"]["choices"][0]


def finished_board(client):
    return play_until(client, open_game(client).json(), lambda state: state["board"])["board"]
