import hashlib

import numpy as np
import pytest
from playing import random_cards, swap_hidden_cards, tables_after

import whist_env
from whist_env import parse_card
from whist_env.errors import InvalidInputError
from whist_env.text import PROMPT_VERSION, Dialogue, card_text, parse_reply, prompt
from whist_env.text.replies import _RANK_WORDS


def prompts(tables):
    return [prompt(row) for row in tables.observe()["observation"]]


def test_a_changed_prompt_needs_a_new_version():
    options = [{}, {"recall": "last_trick"}, {"ranks": 6, "honours": True}, {"trump": "NT"}]
    texts = [text for rules in options for text in prompts(tables_after(14, n=2, **rules))]
    texts += prompts(tables_after(470, n=2, episode="rubber"))
    assert (PROMPT_VERSION, hashlib.sha256("".join(texts).encode()).hexdigest()[:12]) == (1, "d8ed382dd680")


@pytest.mark.parametrize("plies", [0, 9, 30])
def test_the_prompt_does_not_depend_on_hidden_cards(plies):
    tables = tables_after(plies)
    before = prompts(tables)
    swap_hidden_cards(tables, tables.turn, np.random.default_rng(0))
    assert prompts(tables) == before


def test_short_recall_shows_only_the_last_trick_and_the_current_one():
    tables = tables_after(22, recall="last_trick")
    for row, text in enumerate(prompts(tables)):
        shown = [
            card_text(card) in text.replace(",", "").replace(".", "").split() for card in tables.plays(row)
        ]
        assert shown == [False] * 16 + [True] * 6
        assert "Trick 5:" in text
        assert "Trick 6 (current):" in text


def test_each_trick_names_its_winner():
    tables, rng, winners = whist_env.Tables(1, seed=0), np.random.default_rng(0), []
    for ply in range(48):
        tables.step(random_cards(tables.observe()["action_mask"], rng))
        winners += [tables.turn[0]] * (ply % 4 == 3)
    names = ("you", "left opponent", "partner", "right opponent")
    told = [line.split("Won by ")[1] for line in prompts(tables)[0].splitlines() if "Won by" in line]
    assert told == [names[(seat - tables.turn[0]) % 4] + "." for seat in winners]


def test_a_seat_that_is_not_on_play_has_no_prompt():
    tables = tables_after(0, n=1)
    with pytest.raises(InvalidInputError, match="not on play"):
        prompt(tables.observe((tables.turn + 1) % 4))


def test_every_card_is_read_in_every_spelling():
    for card in range(52):
        suit, rank = divmod(card, 13)
        short, sign = card_text(card), "♣♦♥♠"[suit]
        word, name = _RANK_WORDS.split()[rank], ("club", "diamond", "heart", "spade")[suit]
        spellings = [
            *(
                short,
                short.lower(),
                short.title(),
                whist_env.card_name(card),
                whist_env.card_name(card)[::-1],
            ),
            *(short[:-1] + sign, sign + short[:-1], f"{short[:-1]} {sign}\ufe0f"),
            *(f"{word} of {name}s", f"The {short[:-1]} of {name.title()}s", f"{name} {word}"),
        ]
        for spelling in spellings:
            for form in ("{}", "Card: {}", "**{}**", "`{}`.", '{{"card": "{}"}}', "Not 2C or 3C.\n\n{}\n"):
                assert parse_reply(form.format(spelling)) == card, form.format(spelling)


@pytest.mark.parametrize(
    "reply",
    [
        "🂭",
        "ＱＳ",  # noqa: RUF001
        "QS (queen of spades)",
        "The JS is winning, so I will play:\n**QS** - it wins",
        "**Queen** of _Spades_",
        '```json\n{"reason": "the KS and AS are gone", "card": "QS"}\n```',
        r"The KS is gone. $\boxed{\text{Q}\spadesuit}$",
        "<answer>QS</answer> It beats the JS.",
        "<think>Card: KS? No. I play 2S.</think>QS",
        "Card: KS, perhaps.</think>The queen of spades should do.",
        "Partner led the 4S and the JS is winning.\r\n\r\n**Card:** QS\r\n",
        "### Final answer\nQS",
        "KS or AS?\nCard:\nQS",
        "Answer: KS\nWait, the AS is out.\nFinal answer: QS",
        "Card: QS\nWinning card: JS",
        "Card: Q S",
        "Card: QS\nI play the QS since the KS is gone. Next I will lead the AS.",
        pytest.param("Card: " * 20_000 + "\nCard: QS", id="a loop"),
        "Card: QS, which beats the JS",
        "Legal cards: QS 5S 2S. I\u2019ll play the Q♠ to beat the J♠.",
        "If I play the AS, the KS makes. I will play the queen of spades.",
        "Should I play the AS? No. Play the QS.",
        "I can't beat the KS so I'll play my QS.",
        "The KS and AS are gone, so the best card is the QS.",
        "The KS and AS are gone. Therefore, QS.",
        "QS, because the KS is on my right.",
        "With the KS gone, the **QS** wins.",
        "As I have two hearts and a spade, ah, the QS it is.",
    ],
)
def test_the_chosen_card_is_told_from_the_others(reply):
    assert parse_reply(reply) == parse_card("SQ")


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I pass.",
        "As a language model, I have two spades and a ♥.",
        "The queen.",
        "11S",
        "QS or KS",
        "I have to follow. The KS beats the QS.",
        "Answer: the KS is winning, and I hold the QS.",
        "Card: QS or KS",
        "Card: QS/KS",
        "Card: QS & KS",
        "Card: QS; or KS",
        "I keep the KS and play low.",
        "Card: QS, KS, 2S",
        "Card: QS (or maybe the KS)",
        "Card: QS\nActually, I'll play the KS.",
        "I play either the QS or the KS.",
        "I'll play the AS. Then I'll play the KS.",
        "My options:\n- QS\n- KS",
        "1. QS\n2. KS",
        "Both **QS** and **KS** are good.",
        "I will not play the **QS**.",
        "The QS isn't good.",
        "Should I play the QS?",
        "<think>Card: QS",
        "\ue000",
    ],
)
def test_an_ambiguous_reply_is_no_card(reply):
    assert parse_reply(reply) is None


def test_an_echo_of_the_prompt_is_no_card():
    assert [parse_reply(text) for text in prompts(tables_after(0))] == [None] * 16


def test_reasoning_that_was_cut_off_is_no_card():
    assert parse_reply("One option is the QS, but", cut_off=True) is None
    assert parse_reply("Card: QS, as it", cut_off=True) == parse_card("SQ")


def test_the_second_request_gives_the_reason():
    view = next(
        view for view in whist_env.decode_batch(tables_after(1).observe()) if 1 < len(view.legal) < 13
    )
    revoke = next(card for card in view.hand if card not in view.legal)
    reasons = {
        "Hello": "exactly one card",
        card_text(view.unseen[0]): "not hold",
        card_text(revoke): "follow",
    }
    for reply, reason in reasons.items():
        dialogue = Dialogue(view, 0.0)
        dialogue.hear(reply)
        assert not dialogue.done
        assert reason in dialogue.messages[-1]["content"]
        dialogue.hear(card_text(view.legal[-1]))
        assert (dialogue.done, dialogue.card, dialogue.unusable) == (True, view.legal[-1], False)
