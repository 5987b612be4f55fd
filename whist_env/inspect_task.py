"""Whist as a task for Inspect: `inspect eval whist_env/whist --model MODEL`."""

import math
import statistics
from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from whist_env._support.checks import one_of, whole_number
from whist_env._support.extras import require
from whist_env.agents.player import Player
from whist_env.agents.referee import CALLER, Referee
from whist_env.cards import NUM_RANKS
from whist_env.dialogue import PROMPT_VERSION, Dialogue
from whist_env.engine.tables import Tables
from whist_env.errors import AgentError
from whist_env.evaluation.scorecard.deal_set import DEAL_SET, DEAL_SET_SIZE, benchmark_deal
from whist_env.rules import RECALLS
from whist_env.view import decode

if not TYPE_CHECKING:
    require("inspect_ai", "inspect")

import anyio.to_thread
import tenacity
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageAssistant, ChatMessageUser, ModelOutput, get_model
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import concurrency

_OPPONENT, _PARTNER = 0, 1  # in the list of players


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
        A task with the metrics `edge`, its `stderr`, the share of cards whose replies were `unusable`, and
        the number of pairs that a limit left `unscored`.
    """
    one_of("recall", recall, RECALLS)
    numbers = range(1, whole_number("deals", deals, 1, DEAL_SET_SIZE) + 1)
    players = {"opponents": _player(opponents)}
    if partner is not None:
        players["partner"] = _player(partner)
    described = {role: player.to_dict() for role, player in players.items()}

    @solver
    def play_pair() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            number = int(state.sample_id) - 1
            rng = np.random.default_rng([number, state.epoch])
            seated = [player.copy(int(rng.integers(2**31))) for player in players.values()]
            try:
                state.store.set("totals", await _play(seated, number, rng, recall))
            finally:  # the partner or the opponents may be language models too
                for role, player in zip(players, seated, strict=True):
                    state.metadata[f"{role}_counters"] = dict(player.counters())
                    player.close()
            return state

        return solve

    return Task(
        dataset=[
            Sample(f"Deal {number} of {DEAL_SET}, played from both sides", id=number) for number in numbers
        ],
        solver=play_pair(),
        scorer=[duplicate(), limits()],
        version=PROMPT_VERSION,
        metadata={"prompt_version": PROMPT_VERSION, "deal_set": DEAL_SET, **described},
    )


def _player(name: object) -> Player:
    """Inspect's command line splits a value at its commas, and a name's settings follow commas."""
    return Player.of(",".join(name) if isinstance(name, list) else str(name))


async def _play(seated: list[Player], number: int, rng: np.random.Generator, recall: str) -> dict[str, float]:
    """As in a match, the model sits North at the first table and East at the second."""
    tables = Tables(2, 0, autoreset=False, illegal_move="raise")
    tables.reset(deals=benchmark_deal(number))
    partner = _PARTNER if len(seated) > 1 else CALLER
    seating = [[CALLER, _OPPONENT, partner, _OPPONENT], [_OPPONENT, CALLER, _OPPONENT, partner]]
    places = [f"deal {number + 1}, table {table}" for table in (1, 2)]
    referee = Referee(tables, seated, seating=seating, place=places.__getitem__, evaluation=True)
    counts = Counter(decisions=0, unusable=0)

    async def next_card(row: int) -> int:
        on_play = seating[row][tables.turn[row]]
        if on_play != CALLER:
            return await _ask_agent(referee, seated[on_play], row)
        dialogue = Dialogue(decode(tables.observe(rows=[row]), recall), rng.random())
        counts["decisions"] += not dialogue.done
        while not dialogue.done:
            output = await _generate(dialogue.request)
            # Some providers, such as `hf`, never say why a reply ended.
            dialogue.hear(output.completion, cut_off=output.stop_reason not in ("stop", "unknown"))
        counts["unusable"] += dialogue.unusable
        return dialogue.card

    while not tables.done.all():
        tables.step([await next_card(0), await next_card(1)])
    return {"edge": float(tables.tricks.trace() - NUM_RANKS) / 2, **counts}


async def _ask_agent(referee: Referee, player: Player, row: int) -> int:
    """An agent that waits for a server does so in a thread. Others may not be safe in threads."""
    if not player.concurrency:
        return int(referee.cards([row])[0])
    async with concurrency(player.name, player.concurrency):
        cards = await anyio.to_thread.run_sync(referee.cards, [row], abandon_on_cancel=True)
    return int(cards[0])


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(AgentError),
    stop=tenacity.stop_after_attempt(9),
    wait=tenacity.wait_exponential(),  # about four minutes in all
    reraise=True,
)
async def _generate(request: list[dict[str, str]]) -> ModelOutput:
    """Inspect retries most failures itself, but passes on `finish_reason: "error"` as an unknown ending."""
    kinds: dict[str, Any] = {"user": ChatMessageUser, "assistant": ChatMessageAssistant}
    output = await get_model().generate([kinds[one["role"]](content=one["content"]) for one in request])
    if not output.choices or (output.stop_reason == "unknown" and (output.error or not output.completion)):
        raise AgentError(f"the provider failed to give a reply: {output.error or 'it named no cause'}")
    return output


@metric
def figures() -> Metric:
    """The `edge`, its `stderr` over duplicate pairs, and the share of unforced cards that were `unusable`."""

    def compute(scores: list[SampleScore]) -> dict[str, float]:
        pairs: list[Any] = [one.score.as_dict() for one in scores]
        edges = [pair["edge"] for pair in pairs]
        decisions = sum(pair["decisions"] for pair in pairs)
        return {
            "edge": statistics.fmean(edges) if edges else math.nan,
            "stderr": statistics.stdev(edges) / math.sqrt(len(edges)) if len(edges) > 1 else math.nan,
            "unusable": sum(pair["unusable"] for pair in pairs) / decisions if decisions else math.nan,
        }

    return compute


@scorer(metrics=[figures()])
def duplicate() -> Scorer:
    """Scores a pair with its `edge`, `decisions` and `unusable`."""

    async def score(state: TaskState, target: Target) -> Score:
        totals = state.store.get("totals")
        if totals is None:
            return Score.unscored(explanation="A limit stopped this pair before its last card.")
        return Score(value=totals)

    return score


@metric
def unscored() -> Metric:
    """How many pairs the other metrics leave out."""

    def compute(scores: list[SampleScore]) -> float:
        return sum(one.score.as_float() for one in scores)

    return compute


@scorer(metrics=[unscored()])
def limits() -> Scorer:
    """Scores 1 for a pair that a limit stopped. The metrics of `duplicate` are never shown such a pair."""

    async def score(state: TaskState, target: Target) -> Score:
        return Score(value=int(state.store.get("totals") is None))

    return score
