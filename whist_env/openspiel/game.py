"""The OpenSpiel game `python_whist`."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pyspiel

from whist_env._support.checks import whole_number
from whist_env.cards import NO_CARD, NUM_CARDS, TRUMPS, Card
from whist_env.deals import Deal
from whist_env.engine.record import Records, View
from whist_env.engine.tables import Tables, report_fault
from whist_env.errors import InvalidInputError
from whist_env.openspiel.episode import DEALER, Episode, first_move, pack_of
from whist_env.openspiel.observer import WhistObserver
from whist_env.openspiel.state import WhistState
from whist_env.rules import MAX_RETRIES, Rules, is_short

_DEFAULTS = asdict(Rules())


class WhistGame(pyspiel.Game):  # type: ignore[misc]
    """Whist as an OpenSpiel game. Make it with `pyspiel.load_game("python_whist")`.

    Args:
        params: The options of `Rules`. A trump rotation is written with hyphens, as in `H-D-S-C`.
    """

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        given = {**_DEFAULTS, **(params or {})}
        trump = given["trump"].split("-") if isinstance(given["trump"], str) else given["trump"]
        self._options: dict[str, Any] = given | {"trump": trump}
        self._tables = Tables(1, 0, autoreset=False, **self._options)
        self.rules = self._tables.rules
        super().__init__(
            _game_type(is_short(self.rules.recall)),
            _game_info(self.rules),
            given | {"trump": "-".join(trump)},
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return WhistGame, (self._options,)

    def new_initial_state(self) -> WhistState:
        """The state before the first dealer is drawn."""
        return WhistState(self, Episode(self._tables.records, self._tables.rotation))

    def new_dealt_state(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> WhistState:
        """Skip the chance nodes, and start with the deal that the environments' `reset` gives.

        Args:
            seed: The seed of the deal.
            options: Fixes parts of the first deal, with the keys `deal`, `dealer`, `trump`, `turn_up` and
                `score`.

        Returns:
            The state at the first lead.
        """
        tables = Tables(1, seed, **self._options)
        tables.skip_to(0)
        tables.reset(deals=None if options is None else Deal.from_options(options, self.rules.ranks))
        return self._state_at(tables.records, np.random.default_rng(seed))

    def _state_at(self, tables: Records, rng: np.random.Generator) -> WhistState:
        """The state that has the hands, score and play of TABLE[1], as an episode's first deal."""
        table, opening = tables[0], self._tables.records
        moves = [
            first_move(table, opening[0]),
            *pack_of(table, rng),
            *table["plays"][: table["ply"]].tolist(),
        ]
        return WhistState(self, Episode(opening, self._tables.rotation), moves)

    def team_of(self, player: int) -> int:
        """The partnership of a player.

        Args:
            player: A seat from 0 to 3, for North, East, South and West.

        Returns:
            0 for North-South and 1 for East-West.
        """
        return whole_number("player", player, 0, 3) % 2

    def max_chance_nodes_in_history(self) -> int:
        return _chance_nodes(self.rules)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> WhistObserver:
        if isinstance(iig_obs_type, dict):  # OpenSpiel's C++ side passes the parameters alone
            iig_obs_type, params = None, iig_obs_type
        if params:
            raise InvalidInputError(f"python_whist's observer takes no parameters, not {params}")
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        return WhistObserver(kind, is_short(self.rules.recall))

    def _report_fault(self, episode: Episode, card: Card) -> None:
        report_fault(self._tables, episode.records[0], card)


def rule_options_of(view: View) -> dict[str, Any]:
    """The parameters of the game of one deal in which a seat could have this view."""
    return {
        "honours": bool(view["honours"]),
        "points_to_win": int(view["points_to_win"]),
        "trump": TRUMPS[view["trump"]] if view["turn_up"] == NO_CARD else "turn_up",
        "ranks": int(view["ranks"]),
    }


def register_game() -> None:
    """Let `pyspiel.load_game` find the game."""
    pyspiel.register_game(_game_type(), WhistGame)


def _game_type(short: bool = False) -> pyspiel.GameType:
    kinds = pyspiel.GameType
    return kinds(
        short_name="python_whist",
        long_name="Python Whist",
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kinds.Information.IMPERFECT_INFORMATION,
        utility=kinds.Utility.ZERO_SUM,
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=4,
        min_num_players=4,
        provides_information_state_string=True,
        provides_information_state_tensor=not short,  # or learners would take it, and forget nothing
        provides_observation_string=True,
        provides_observation_tensor=True,
        provides_factored_observation_string=True,
        parameter_specification=_DEFAULTS,
    )


def _game_info(rules: Rules) -> pyspiel.GameInfo:
    in_a_deal = rules.ranks if rules.reward == "tricks" else rules.most_points
    most = 1 if rules.reward == "win" else _most_scoring_deals(rules) * in_a_deal
    cards = rules.deal_length * _most_deals(rules) * (MAX_RETRIES if rules.illegal_move == "retry" else 1)
    return pyspiel.GameInfo(
        num_distinct_actions=NUM_CARDS,
        max_chance_outcomes=DEALER + 4,
        num_players=4,
        min_utility=-most,
        max_utility=most,
        utility_sum=0,
        # OpenSpiel needs only a bound on the cards, but Shimmy cuts an episode by a count of all its nodes.
        max_game_length=cards + _chance_nodes(rules) + 1,
    )


def _chance_nodes(rules: Rules) -> int:
    return 1 + rules.deal_length * _most_deals(rules)


def _most_deals(rules: Rules) -> int:
    """Ties score nothing, so with even ranks a game has no limit: this one leaves ample room for them."""
    scoring = _most_scoring_deals(rules)
    return scoring if rules.ranks % 2 or rules.episode == "deal" else 4 * scoring + 100


def _most_scoring_deals(rules: Rules) -> int:
    """Each scores a point for someone, and a rubber has three games at most."""
    game = 2 * rules.points_to_win - 1
    return {"deal": 1, "game": game, "rubber": 3 * game}[rules.episode]
