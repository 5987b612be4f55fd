"""What a player of `python_whist` sees, as a tensor and as text."""

import numpy as np
import pyspiel

from whist_env.cards import NUM_CARDS, SEAT_NAMES, Seat, hand_text
from whist_env.engine.batch import observe_one
from whist_env.engine.observation import (
    OBSERVATION_FIELDS,
    OBSERVATION_SIZE,
    OBSERVATION_SLICES,
    Field,
    face_down,
    slices,
)
from whist_env.openspiel.episode import CHANCE, Episode
from whist_env.openspiel.state import WhistState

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
            lines.append(
                _dealing_text(episode)
                if dealing
                else _recent_text(episode)
                if self._short
                else episode.public
            )
        return "\n".join(lines)


def _observation(
    episode: Episode, seat: Seat, short: bool = False
) -> np.ndarray[tuple[int], np.dtype[np.float32]]:
    values = np.empty(OBSERVATION_SIZE, np.float32)
    observe_one(episode.records, seat, short, values, np.empty(NUM_CARDS, np.int8))
    return values


def _recent_text(episode: Episode) -> str:
    """The public text under short recall, which states the tricks won since they cannot be counted."""
    table, (start, _, plays) = episode.records[0], episode.public.partition(". Play:")
    start = start if table["ply"] < 4 else start.partition(", turn-up")[0]
    return " ".join(
        ["{}, tricks {}-{}. Play:".format(start, *table["tricks"]), *plays.split()[face_down(table) :]]
    )


def _dealing_text(episode: Episode) -> str:
    if not episode.moves:
        return "Cutting for the deal"
    return f"{SEAT_NAMES[episode.dealer]} has dealt {len(episode.pack)} cards"
