"""The OpenSpiel game `python_whist`: its state, what a player sees of it, and the game itself."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pyspiel

from whist_env._support.checks import whole_number
from whist_env.cards import NUM_CARDS, SEAT_NAMES, Card, Seat, as_card, card_name, hand_text, parse_seat
from whist_env.deals import Deal
from whist_env.engine.base import plays_of
from whist_env.engine.batch import observe_one
from whist_env.engine.observation import (
    OBSERVATION_FIELDS,
    OBSERVATION_SIZE,
    OBSERVATION_SLICES,
    Field,
    face_down,
    slices,
)
from whist_env.engine.record import Floats, Records
from whist_env.engine.tables import Tables, report_fault
from whist_env.errors import InvalidInputError, ResetNeededError
from whist_env.openspiel.episode import CHANCE, DEALER, SET_UP_MOVES, TERMINAL, Episode, first_move, pack_of
from whist_env.render.scene import table_text
from whist_env.rules import MAX_RETRIES, Rules, is_short


class WhistState(pyspiel.State):  # type: ignore[misc]
    """A state of `python_whist`, from the game's `new_initial_state` or `new_dealt_state`.

    Players 0 to 3 are North, East, South and West, and an action is a card from 0 to 51.
    """

    def __init__(self, game: pyspiel.Game, episode: Episode, moves: Iterable[int] = ()) -> None:
        super().__init__(game)
        self._episode = episode  # the only attribute, since OpenSpiel deep-copies each one in a clone
        for move in moves:
            self.apply_action(move)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.get_game(), self.serialize())

    def __deepcopy__(self, memo: Any) -> Any:
        return self.clone()

    def current_player(self) -> int:
        return self._episode.player

    def is_terminal(self) -> bool:
        return self._episode.player == TERMINAL

    def chance_outcomes(self) -> list[tuple[int, float]]:
        moves = self._episode.chance_moves()
        return [(move, 1 / len(moves)) for move in moves]

    def _legal_actions(self, player: Seat) -> list[Card]:
        return self._episode.legal_cards()

    def _apply_action(self, action: int) -> None:
        episode = self._episode
        if episode.player == CHANCE:
            episode.deal(action)
        elif episode.player == TERMINAL:
            raise ResetNeededError("the episode is over: start another with new_initial_state()")
        elif not episode.play(action if 0 <= action < NUM_CARDS else as_card(action)):
            report_fault(self.get_game()._tables, episode.records[0], action)
            episode.play_illegal(action)

    def apply_action_with_legality_check(self, action: int) -> None:
        """It also takes the first move of a set deal's history, which is not among `chance_outcomes()`."""
        if not self._episode.moves and int(action) in SET_UP_MOVES:
            self.apply_action(action)
        else:
            super().apply_action_with_legality_check(action)

    def _action_to_string(self, player: int, action: int) -> str:
        if player != CHANCE:
            return card_name(action)
        if action < DEALER:
            return f"Deal {card_name(action)}"
        return f"{SEAT_NAMES[(action - DEALER) % 4]} deals"

    def rewards(self) -> list[float]:
        """Nothing until the end: OpenSpiel's learners miss what is paid while another seat is on play."""
        return self.returns()

    def returns(self) -> list[float]:
        return for_each_seat(self._episode.total if self.is_terminal() else 0.0)

    def resample_from_infostate(self, player: Seat, sampler: Callable[[], float]) -> "WhistState":
        """Deal the cards that a player cannot see again, at random.

        Args:
            player: The seat, from 0 to 3.
            sampler: A function that returns a random number in [0, 1).

        Returns:
            A state that the player cannot tell from this one. All such states are equally likely.
        """
        episode, rng = self._episode, np.random.default_rng(int(sampler() * 2**53))
        moves = episode.resampled_moves(parse_seat(player), rng)
        return WhistState(self.get_game(), Episode(episode.opening, episode.rotation), moves)

    def __str__(self) -> str:
        episode = self._episode
        if episode.player != CHANCE:
            return table_text(episode.records[0])
        if not episode.moves:
            return "Cutting for the deal"
        dealer = SEAT_NAMES[episode.dealer]
        return " ".join([f"{dealer} deals:", *map(card_name, episode.pack)])


def for_each_seat(north_south: float) -> list[float]:
    """A reward of North-South's, as the four seats get it."""
    return [north_south, 0 - north_south] * 2


def _restore(game: pyspiel.Game, text: str) -> Any:
    return game.deserialize_state(text)


_HAND = OBSERVATION_SLICES["hand"]
_OTHER_HANDS = Field("other_hands", 3 * NUM_CARDS, "for the other seats, clockwise, 1 for each card held")
_HANDS_SEEN = {
    pyspiel.PrivateInfoType.NONE: 0,
    pyspiel.PrivateInfoType.SINGLE_PLAYER: 1,
    pyspiel.PrivateInfoType.ALL_PLAYERS: 4,
}


class WhistObserver:
    """By default `tensor` is the environments' observation, and `dict` has its named fields.

    It is all zeros at chance nodes. An observer with perfect recall, as for OpenSpiel's information state,
    always has the whole deal, and its text has the earlier deals too. Any other follows the rule `recall`.
    """

    def __init__(self, kind: pyspiel.IIGObservationType, short: bool = False) -> None:
        self._public, self._recall = kind.public_info, kind.perfect_recall
        self._short = short and not kind.perfect_recall
        self._hands_seen = _HANDS_SEEN[kind.private_info]
        wanted = {"hand": self._hands_seen > 0, _OTHER_HANDS.name: self._hands_seen > 1}
        fields = tuple(f for f in (*OBSERVATION_FIELDS, _OTHER_HANDS) if wanted.get(f.name, self._public))
        self.tensor = np.zeros(sum(field.size for field in fields), np.float32)
        self.dict = {name: self.tensor[span] for name, span in slices(fields).items()}

    def set_from(self, state: WhistState, player: Seat) -> None:
        episode = state._episode
        if episode.player == CHANCE:
            self.tensor[:] = 0
            return
        seen = _observation(episode, player if self._hands_seen else 0, self._short)  # one public view
        for name, part in self.dict.items():
            if name == _OTHER_HANDS.name:
                part[:] = np.ravel([_observation(episode, (player + step) % 4)[_HAND] for step in (1, 2, 3)])
            else:
                part[:] = seen[OBSERVATION_SLICES[name]]

    def string_from(self, state: WhistState, player: Seat) -> str:
        episode = state._episode
        dealing = episode.player == CHANCE
        lines = []
        for seat in ((player + step) % 4 for step in range(self._hands_seen)):
            hand = 0 if dealing else episode.records["hands"].item(0, seat)
            lines.append(f"{SEAT_NAMES[seat]} holds {hand_text(hand)}")
        if self._public:
            lines += episode.earlier if self._recall else ()
            if dealing:
                lines.append(_dealing_text(episode))
            else:
                lines.append(_recent_text(episode) if self._short else episode.public)
        return "\n".join(lines)


def _observation(episode: Episode, seat: Seat, short: bool = False) -> Floats:
    values = np.empty(OBSERVATION_SIZE, np.float32)
    observe_one(episode.records, seat, short, values, np.empty(NUM_CARDS, np.int8))
    return values


def _recent_text(episode: Episode) -> str:
    """The public text under short recall, which states the tricks won since they cannot be counted."""
    table = episode.records[0]
    start, _, plays = episode.public.partition(". Play:")
    if table["ply"] >= 4:
        start = start.partition(", turn-up")[0]
    start += ", tricks {}-{}. Play:".format(*table["tricks"])
    return " ".join([start, *plays.split()[face_down(table) :]])


def _dealing_text(episode: Episode) -> str:
    if not episode.moves:
        return "Cutting for the deal"
    return f"{SEAT_NAMES[episode.dealer]} has dealt {len(episode.pack)} cards"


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
        game_type = _game_type(is_short(self.rules.recall))
        super().__init__(game_type, _game_info(self.rules), given | {"trump": "-".join(trump)})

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
            options: The reset options of `Deal.from_options`, which fix parts of the first deal.

        Returns:
            The state at the first lead, or after the cards of the option `plays`.
        """
        tables = Tables(1, seed, **self._options)
        tables.skip_to(0)
        tables.reset(deals=None if options is None else Deal.from_options(options, self.rules.ranks))
        return self._state_at(tables.records, np.random.default_rng(seed))

    def _state_at(self, tables: Records, rng: np.random.Generator) -> WhistState:
        """The state that has the hands, score and play of TABLE[1], as an episode's first deal."""
        table, opening = tables[0], self._tables.records
        moves = [first_move(table, opening[0]), *pack_of(table, rng), *plays_of(table)]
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
    most = 1 if rules.reward == "win" else rules.most_scoring_deals * in_a_deal
    cards = rules.deal_length * rules.most_deals * (MAX_RETRIES if rules.illegal_move == "retry" else 1)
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
    return 1 + rules.deal_length * rules.most_deals
