"""Whist as a task for Inspect: `inspect eval whist_env/whist --model MODEL`."""

import math
from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from whist_env._support.checks import one_of, whole_number
from whist_env._support.extras import require
from whist_env.agents.player import Player
from whist_env.agents.referee import Referee
from whist_env.cards import NUM_RANKS
from whist_env.engine.tables import Tables
from whist_env.evaluation.scorecard.deal_set import DEAL_SET, DEAL_SET_SIZE, benchmark_deal
from whist_env.rules import RECALLS
from whist_env.text import PROMPT_VERSION, Dialogue
from whist_env.view import decode

if not TYPE_CHECKING:
    require("inspect_ai", "inspect")

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageUser, get_model
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver

_OPPONENT, _PARTNER, _MODEL = 0, 1, -1  # as the referee numbers them


@task
def whist(
    partner: str | None = None, opponents: str = "heuristic-v1", deals: int = 200, recall: str = "deal"
) -> Task:
    """The scorecard's deals, each played twice with the sides swapped. One such pair is a sample.

    Args:
        partner: The name of the agent that partners the model. By default the model plays both seats.
        opponents: The name of the agent that plays both other seats.
        deals: How many of the scorecard's deals to play, from the first.
        recall: `"deal"` shows the model every trick, and `"last_trick"` only the last and the current one.

    Returns:
        A task with the metrics `edge`, its `stderr`, and the share of cards whose replies were `unusable`.
    """
    one_of("recall", recall, RECALLS)
    numbers = range(1, whole_number("deals", deals, 1, DEAL_SET_SIZE) + 1)
    others = {"opponents": opponents} | ({} if partner is None else {"partner": partner})
    # Inspect's command line splits a value at its commas, and a name's settings follow commas.
    players = [Player.of(",".join(name) if isinstance(name, list) else str(name)) for name in others.values()]
    described = {role: player.to_dict() for role, player in zip(others, players, strict=True)}

    @solver
    def play_pair() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            rng = np.random.default_rng([number := int(state.sample_id) - 1, state.epoch])
            seated = [player.copy(int(rng.integers(2**31))) for player in players]
            state.store.set("totals", await _play(seated, number, rng, recall))
            # The partner or the opponents may be language models too.
            for role, one in zip(others, seated, strict=True):
                state.metadata[f"{role}_counters"] = dict(one.counters())
            return state

        return solve

    return Task(
        dataset=[
            Sample(f"Deal {number} of {DEAL_SET}, played from both sides", id=number) for number in numbers
        ],
        solver=play_pair(),
        scorer=duplicate(),
        version=PROMPT_VERSION,
        metadata={"prompt_version": PROMPT_VERSION, "deal_set": DEAL_SET, **described},
    )


async def _play(seated: list[Player], number: int, rng: np.random.Generator, recall: str) -> dict[str, float]:
    """As in a match, the model sits North at the first table and East at the second."""
    tables = Tables(2, 0, autoreset=False, illegal_move="raise")
    tables.reset(deals=benchmark_deal(number))
    seats = np.array([_MODEL, _OPPONENT, _PARTNER if len(seated) > 1 else _MODEL, _OPPONENT])
    referee = Referee(
        tables,
        seated,
        seating=seats[np.arange(4) ^ np.arange(2)[:, None]],
        place=lambda row: f"deal {number + 1}, table {row + 1}",
        evaluation=True,
    )
    counts = Counter(decisions=0, unusable=0)
    while not tables.done.all():
        cards = referee.cards()
        for row in np.flatnonzero(referee.waiting):
            dialogue = Dialogue(decode(tables.observe(rows=[row]), recall), rng.random())
            counts["decisions"] += not dialogue.done
            await _talk(dialogue)
            counts["unusable"] += dialogue.unusable
            cards[row] = dialogue.card
        tables.step(cards)
    return {"edge": float(tables.tricks.trace() - NUM_RANKS) / 2, **counts}


async def _talk(dialogue: Dialogue) -> None:
    while not dialogue.done:
        messages: list[ChatMessage] = [
            (ChatMessageUser if message["role"] == "user" else ChatMessageAssistant)(
                content=message["content"]
            )
            for message in dialogue.request
        ]
        output = await get_model().generate(messages)
        cut_off = any(choice.stop_reason in ("max_tokens", "model_length") for choice in output.choices)
        dialogue.hear(output.completion, cut_off)


def _column(scores: list[SampleScore], name: str) -> Any:
    return np.array([one.score.as_dict()[name] for one in scores], float)


@metric
def edge() -> Metric:
    """The mean tricks per deal of the model's side, minus 6.5."""

    def compute(scores: list[SampleScore]) -> float:
        return float(_column(scores, "edge").mean()) if scores else math.nan

    return compute


@metric
def stderr() -> Metric:
    """The standard error of the edge, over duplicate pairs. One pair has none."""

    def compute(scores: list[SampleScore]) -> float:
        edges = _column(scores, "edge")
        return float(edges.std(ddof=1) / math.sqrt(len(edges))) if len(edges) > 1 else math.nan

    return compute


@metric
def unusable() -> Metric:
    """The share of the model's unforced cards that were replaced by a random card."""

    def compute(scores: list[SampleScore]) -> float:
        decisions = _column(scores, "decisions").sum()
        return float(_column(scores, "unusable").sum() / decisions) if decisions else math.nan

    return compute


@scorer(metrics=[edge(), stderr(), unusable()])
def duplicate() -> Scorer:
    """Scores a pair with its `edge`, `decisions` and `unusable`."""

    async def score(state: TaskState, target: Target) -> Score:
        if (totals := state.store.get("totals")) is None:
            raise RuntimeError("a limit on tokens, messages or time stopped this pair before its last card")
        return Score(value=totals)

    return score
