"""Determinized search: sample the hidden hands, copy the positions, and play them out.

A *world* is a whole deal that fits all that one seat has seen. The observer sits North in it, so its side is
North-South. `search:`, `pimc` and `whist explain` are built on these functions.
"""

from contextlib import closing
from typing import Any

import numpy as np

from whist_env._support.checks import as_array, whole_number
from whist_env.agents.base import RandomAgent, Seen, for_views, views_of
from whist_env.agents.heuristic import HeuristicAgent, play_by_the_book
from whist_env.agents.player import Player
from whist_env.agents.referee import Agents, Referee, Seed, generator_of
from whist_env.agents.sampling import lean_towards, sample_deals
from whist_env.agents.spec import AgentLike, load_agent
from whist_env.cards import NUM_CARDS
from whist_env.engine.base import MAX_TABLES
from whist_env.engine.batch import legal_masks, observations, recalled
from whist_env.engine.bits import Key, derive, lowest
from whist_env.engine.game import cards_left, legal_cards, play_at_random, play_card
from whist_env.engine.jit import kernel
from whist_env.engine.record import Floats, Ints, Records
from whist_env.engine.tables import Tables, rules_of, tables_at
from whist_env.errors import AgentError, InvalidInputError

__all__ = ["card_values", "expected_tricks", "play_out", "sample_worlds"]

_WORLDS_AT_ONCE = 2048  # in `card_values`, so that a large batch needs little memory


def sample_worlds(
    observation: Seen, worlds: int, seed: Seed = 0, agent: AgentLike | Player | None = None
) -> Tables:
    """Sample deals that fit all that a seat has seen: the hand sizes, the voids and the turn-up.

    Args:
        observation: One observation or a batch of n, of any seat, with recall of the whole deal.
        worlds: The number of worlds for each observation.
        seed: The seed, a NumPy generator to draw from, or `None` for an unpredictable one.
        agent: An agent with `beliefs`, such as `"champion"`. The worlds are then drawn by Markov chain Monte
            Carlo, in proportion to the product of its probabilities for the hidden cards. Without an agent,
            or with one that has no beliefs, they are exactly uniform.

    Returns:
        `n * worlds` tables at the observed positions, which end with the deal. Table `worlds * i + j` belongs
        to observation `i`.
    """
    views = views_of(observation)
    worlds = whole_number("worlds", worlds, 1, MAX_TABLES // max(len(views), 1))
    _check_same_rules(views)
    rng = generator_of(seed)
    deals = sample_deals(views, worlds, rng)
    if agent is not None and (beliefs := _beliefs(agent, views)) is not None:
        lean_towards(deals, beliefs, rng.integers(2**64, dtype=np.uint64))
    (own_rng,) = rng.spawn(1)  # so that what the tables draw later is independent of the hands
    return tables_at(deals, int(own_rng.integers(2**63)))


def play_out(tables: Tables, agent: Agents, seed: Seed = 0, **options: Any) -> Ints:
    """Let an agent finish the deal at each table. Each seat sees only its own observation.

    Args:
        tables: The tables, which are played in place. To keep the positions, pass `tables.copy()`.
        agent: The agent for all four seats, or a list of North, East, South and West. A name is loaded at
            every call, so in a loop give an agent that you have loaded.
        seed: The agents' seed, a NumPy generator to draw it from, or `None` for an unpredictable one.
        **options: Further arguments of `Referee`, such as `seating`.

    Returns:
        The tricks of North-South and East-West in the whole deal, int[n, 2].
    """
    with Referee(tables, agent, seed, **options) as referee:
        if (referee.seating < 0).any():
            raise InvalidInputError("play_out needs an agent in every seat")
        if not referee.seating.any():
            _play_ahead(tables, referee.players[0])
        tricks, deal_numbers = tables.tricks, tables.records["deal_number"].copy()
        while len(rows := _unfinished(tables.records, deal_numbers, tricks)):
            tables.step(referee.cards(rows), rows=rows)
    return tricks


def card_values(
    observation: Seen,
    agent: AgentLike | Player,
    worlds: int = 64,
    seed: Seed = 0,
    beliefs: AgentLike | Player | None = None,
) -> Floats:
    """Try each legal card on the same sampled worlds, and let an agent play them out in all four seats.

    Args:
        observation: One observation or a batch of n, with recall of the whole deal.
        agent: The agent that plays the worlds out.
        worlds: The number of worlds for each observation.
        seed: The seed, a NumPy generator to draw from, or `None` for an unpredictable one.
        beliefs: An agent by whose beliefs the worlds are sampled. By default they are uniform.

    Returns:
        The mean tricks of the observer's side in the whole deal after each card, float32[52] or [n, 52].
        An illegal card has NaN, and so has every card of a seat that is not on play.
    """
    worlds = whole_number("worlds", worlds, 1, MAX_TABLES // 13)
    rng = generator_of(seed)

    def values_of(views: Records) -> Floats:
        values = np.full((len(views), NUM_CARDS), np.nan, np.float32)
        size = max(_WORLDS_AT_ONCE // worlds, 1)
        for start in range(0, len(views), size):
            part = views[start : start + size]
            sampled = sample_worlds(part, worlds, rng, believer)
            rows, cards = np.nonzero(legal_masks(part))
            tries = sampled.copy((worlds * rows[:, None] + np.arange(worlds)).ravel())
            tries.step(cards.repeat(worlds))
            values[start + rows, cards] = play_out(tries, player)[:, 0].reshape(-1, worlds).mean(axis=1)
        return values

    believer = None if beliefs is None else Player.of(beliefs)
    with closing(Player.of(agent).copy(int(rng.integers(2**31)))) as player:
        return np.asarray(for_views(values_of, observation))


def expected_tricks(tables: Tables, agent: AgentLike = "champion") -> Floats:
    """Ask a network's critic for the value of each position, in place of playing it out.

    The critic reads all four hands, so a fair player calls this only on sampled worlds. It is quick and has
    no sampling noise, but it assumes that all four seats play as that network does.

    Args:
        tables: The positions. They do not change.
        agent: A network that has a critic, such as `"champion"` or a run of `whist train`.

    Returns:
        The tricks that North-South can expect in the whole deal, float32[n].
    """
    network = load_agent(agent)
    if not hasattr(network, "expected_tricks"):
        raise AgentError(f"{agent!r} has no critic: give a network, such as 'champion'")
    return np.asarray(network.expected_tricks(tables.copy().records))


def _play_ahead(tables: Tables, player: Player) -> None:
    """`heuristic` and `random` play all but the last card in one compiled loop, which is far faster."""
    if player.keeps_state:
        return
    agent = player.agent()
    if type(agent) is HeuristicAgent:
        play_by_the_book(tables.records)
    elif type(agent) is RandomAgent:
        _play_at_random(tables.records, agent.rng.integers(2**64, dtype=np.uint64))


def _beliefs(agent: AgentLike | Player, views: Records) -> Floats | None:
    player = Player.of(agent)
    player.check()
    if not player.has_beliefs or player.has_memory:
        return None
    with closing(player):
        beliefs = as_array(player.agent().beliefs(observations(recalled(views, player.recall))), np.float32)
    if beliefs.shape != (len(views), 3, NUM_CARDS):
        raise AgentError(f"the beliefs of {player.label} have shape {beliefs.shape}, not (n, 3, 52)")
    return np.ascontiguousarray(beliefs)


def _check_same_rules(views: Records) -> None:
    rules = rules_of(views[0]) if len(views) else {}
    for name, value in rules.items():
        if (views[name] != value).any():
            raise InvalidInputError(f"the observations of one batch must have the same {name}")


@kernel
def _play_at_random(tables: Records, key: Key) -> None:
    for row in range(len(tables)):
        play_at_random(tables[row], derive(key, row), 1)


@kernel
def _unfinished(tables: Records, deal_numbers: Ints, tricks: Ints) -> Ints:
    """The tables that are still in these deals. Where one card is left, it also writes the deal's tricks.

    After that card they could not be read, since a table may go on to its next deal at once.
    """
    is_unfinished, ending = np.zeros(len(tables), np.bool_), tables[:1].copy()
    for row in range(len(tables)):
        left = cards_left(tables[row])
        is_unfinished[row] = left > 0 and tables[row].deal_number == deal_numbers[row]
        if is_unfinished[row] and left == 1:
            ending[0] = tables[row]
            play_card(ending[0], lowest(legal_cards(ending[0])))
            tricks[row, 0], tricks[row, 1] = ending[0].tricks[0], ending[0].tricks[1]
    return np.flatnonzero(is_unfinished)
