"""The state of `python_whist`."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyspiel

from whist_env.cards import NUM_CARDS, SEAT_NAMES, Card, Seat, as_card, parse_seat
from whist_env.errors import ResetNeededError
from whist_env.openspiel.episode import CARD_NAMES, CHANCE, DEALER, SET_UP_MOVES, TERMINAL, Episode
from whist_env.render.text import table_text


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
            self.get_game()._report_fault(episode, action)
            episode.play_illegal(action)

    def apply_action_with_legality_check(self, action: int) -> None:
        """It also takes the first move of a set deal's history, which is not among `chance_outcomes()`."""
        if not self._episode.moves and int(action) in SET_UP_MOVES:
            self.apply_action(action)
        else:
            super().apply_action_with_legality_check(action)

    def _action_to_string(self, player: int, action: int) -> str:
        if player != CHANCE:
            return CARD_NAMES[as_card(action)]
        return (
            f"Deal {CARD_NAMES[action]}" if action < DEALER else f"{SEAT_NAMES[(action - DEALER) % 4]} deals"
        )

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
        return " ".join([f"{dealer} deals:", *(CARD_NAMES[card] for card in episode.pack)])


def for_each_seat(north_south: float) -> list[float]:
    """A reward of North-South's, as the four seats get it."""
    return [north_south, 0 - north_south] * 2


def _restore(game: pyspiel.Game, text: str) -> Any:
    return game.deserialize_state(text)
