import hashlib

import numpy as np
import pytest
from playing import random_cards, swap_hidden_cards, tables_after

import whist_env
from whist_env import parse_card
from whist_env.errors import InvalidInputError
from whist_env.text import PROMPT_VERSION, Dialogue, card_text, parse_reply, prompt

RANK_WORDS = "two three four five six seven eight nine ten jack queen king ace"


def prompts(tables):
    return [prompt(row) for row in tables.observe()["observation"]]


def test_a_changed_prompt_needs_a_new_version():
    options = [{}, {"recall": "last_trick"}, {"ranks": 6, "honours": True}, {"trump": "NT"}]
    texts = [text for rules in options for text in prompts(tables_after(14, n=2, **rules))]
    texts += prompts(tables_after(470, n=2, episode="rubber"))
    assert (PROMPT_VERSION, hashlib.sha256("".join(texts).encode()).hexdigest()[:12]) == (2, "d8ed382dd680")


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
        word, name = RANK_WORDS.split()[rank], ("club", "diamond", "heart", "spade")[suit]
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
            for form in ("{}", "Card: {}", "**{}**", "`{}`.", '{{"card": "{}"}}', "Not 2C.\nAnswer:\n{}\n"):
                assert parse_reply(form.format(spelling)) == card, form.format(spelling)


@pytest.mark.parametrize(
    "reply",
    [
        "🂭",
        "ＱＳ",  # noqa: RUF001
        "**Queen** of _Spades_",
        "Card: QS (queen of spades)",
        '```json\n{"reason": "the KS and AS are gone", "card": "QS"}\n```',
        r"The KS is gone. $\boxed{\text{Q}\spadesuit}$",
        "The KS is gone. <answer>QS</answer> It wins.",
        "<think>Card: KS? No. I play 2S.</think>QS",
        "Card: KS, perhaps.</think>The queen of spades.",
        "[THINK]A first try.\nCard: KS\nToo risky.[/THINK]QS",
        "<thought>Card: KS</thought>\nQS",
        "analysisA first try.\nCard: KS\nToo risky.assistantfinalCard: QS",
        "<|channel|>analysis<|message|>Card: KS<|end|><|channel|>final<|message|>QS",
        "Partner led the 4S and the JS is winning.\r\n\r\n**Card:** QS\r\n",
        "I have AS and QS. Lowest is right. So Card: QS",
        "KS or AS?\ncard:\nQS",
        "Answer: KS\nWait, the AS is out.\nFinal answer: QS",
        "Card: Q S",
        "Card: QS, as it wins. Ah, well.",
        pytest.param("Card: " * 20_000 + "\nCard: QS", id="a loop"),
    ],
)
def test_the_answer_is_the_last_labelled_card_or_the_whole_reply(reply):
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
        "I play the QS.",
        "Playing the KS loses to the ace, so the 2S is the right card.",
        "1. Play: AS wins at once.\n2. Play: KS also wins.\n\nRecommended card: 2S",
        "Card: KS\n\nWait, that's wrong, partner is winning. 2S is better.",
        "The KS would be wasted here. I'll go with the lowest spade.",
        "Card: 4H\nNo, that would waste the trick.\nCard: K",
        "Card: not the QS",
        "Card: As low as I can",
        "Card: QS\nWinning card: JS",
        "Discard: QS would be a waste",
    ],
)
def test_any_other_reply_is_no_card(reply):
    assert parse_reply(reply) is None


def test_an_echo_of_the_prompt_is_no_card():
    assert [parse_reply(text) for text in prompts(tables_after(0))] == [None] * 16


def test_reasoning_that_was_cut_off_is_no_card():
    assert parse_reply("One option is the QS, but", cut_off=True) is None
    assert parse_reply("Card: QS, unless", cut_off=True) is None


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
