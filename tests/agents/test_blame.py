import time

import gymnasium
import pytest
from evaluation.match_bots import FearsTheAce, Highest, Lowest, Revokes

import whist_env
from whist_env import Referee
from whist_env.agents import watchdog
from whist_env.errors import AgentError, IllegalCardError, IllegalCardWarning
from whist_env.evaluation import play_match


def play_deal(env):
    observation, _ = env.reset(seed=1)
    for _ in range(13):
        observation, *_, info = env.step(observation["action_mask"].argmax())
    return info


def test_each_agent_gets_its_own_tables_and_the_rest_get_no_card():
    tables = whist_env.Tables(5, 0, autoreset=False)
    for _ in range(52):
        tables.step(Lowest().act(tables.observe(rows=[4])), rows=[4])
    low, high = Lowest().act(tables.observe()), Highest().act(tables.observe())
    referee = Referee(tables, [Lowest(), Highest()], seating=[[number] * 4 for number in (1, -1, 0, 1, 0)])
    assert referee.cards().tolist() == [high[0], -1, low[2], high[3], -1]


@pytest.mark.parametrize(
    ("answer", "blame"),
    [([0.5], "gave a bad answer"), ([-1], "played -1"), ([0], "played an illegal card: .* does not hold C2")],
)
def test_a_bad_card_is_blamed_on_its_agent_and_table(answer, blame):
    class Odd:
        def act(self, observation):
            return answer

    tables = whist_env.Tables(3, 0, illegal_move="raise")
    row = int(tables.observe()["action_mask"][:, 0].argmin())
    with pytest.raises(AgentError, match=f"(?s)^Odd {blame}.*position: table {row},"):
        Referee(tables, Odd()).cards([row])


def test_only_evaluation_shows_hidden_cards():
    pytest.importorskip("endplay")
    with pytest.raises(AgentError, match="only evaluation can seat it"):
        Referee(whist_env.Tables(1, 0), "oracle")


def test_an_environment_keeps_the_errors_type_and_notes_the_blame():
    with pytest.raises(ValueError, match="FearsTheAce raised ValueError") as caught:
        play_deal(gymnasium.make("Whist-v0", seat="E", partner=FearsTheAce(), opponents=FearsTheAce()))
    assert type(caught.value) is ValueError
    with pytest.raises(IllegalCardError, match="Revokes played an illegal card"):
        play_deal(gymnasium.make("Whist-v0", opponents=Revokes(), illegal_move="raise"))
    with pytest.warns(IllegalCardWarning):
        assert play_deal(gymnasium.make("Whist-v0", opponents=Revokes()))["illegal_moves"] > 0


class Hangs(Lowest):
    """Waits, on its first card or as it loads, until stderr has something to say."""

    def __init__(self, seed=0, loading=False):
        if loading:
            self.hang()

    def hang(self):
        deadline = time.monotonic() + 60
        while "Hangs" not in Hangs.heard and time.monotonic() < deadline:
            time.sleep(0.01)
            Hangs.heard += Hangs.capture.readouterr().err

    def act(self, observation):
        self.hang()
        return super().act(observation)


@pytest.mark.parametrize(("settings", "awaited"), [("", "play"), (",loading=true", "load")])
def test_an_agent_that_hangs_in_a_match_is_named(settings, awaited, capsys, monkeypatch):
    monkeypatch.setattr(watchdog, "PATIENCE", 0.05)
    Hangs.heard, Hangs.capture = "", capsys
    name = f"{__name__}:Hangs{settings}"
    assert play_match(name, "random", 1, workers=1).deals == 1
    assert f"Still waiting for {name} to {awaited}, after" in Hangs.heard
