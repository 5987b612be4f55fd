"""The track `teamwork`: play beside each partner of the suite, against ANCHOR."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from whist_env._support.bundled import CHECKPOINTS
from whist_env.agents.partners import HELD_OUT, SUITE, TRAINING
from whist_env.agents.player import Player
from whist_env.evaluation.intervals import Interval, mean_of
from whist_env.evaluation.result import EDGE_BOUNDS
from whist_env.evaluation.scorecard.entrants import named, training_of
from whist_env.evaluation.scorecard.matches import Matches
from whist_env.evaluation.scorecard.model import Beside, Entry, Scaled, Teamwork

TEAMWORK_DEALS = 10_000
RESPONSES_FILE = CHECKPOINTS / "partners" / "responses.json"


class Response(BaseModel):
    """A network tuned to one partner. Its `gain` over ANCHOR in the same seat is the score's unit."""

    cpu_minutes: float
    edge: float
    edge_ci95: Interval
    gain: float
    gain_ci95: Interval
    gain_over_init: float
    gain_over_init_ci95: Interval


class Responses(BaseModel):
    """The contents of RESPONSES_FILE, which `scripts/partners.py` writes."""

    suite: str
    init: str
    shared_training_deals: int
    shared_cpu_minutes: float
    training_deals: int
    match_deals: int
    responses: dict[str, Response]

    @property
    def cpu_minutes_each(self) -> float:
        own = sum(response.cpu_minutes for response in self.responses.values())
        return (own + self.shared_cpu_minutes) / len(self.responses)


def measure_teamwork(entries: dict[Player, Entry], matches: Matches, notes: list[str]) -> None:
    """Fill in each entry's `teamwork`, partner by partner."""
    stored = Responses.model_validate_json(RESPONSES_FILE.read_bytes())
    for player, entry in entries.items():
        trained_with = " ".join(training_of(player).history.agents)
        if met := [name for name in HELD_OUT if name in trained_with]:
            notes.append(
                f"{player.label}, or a network that it started from, trained with {', '.join(met)}. "
                "Its held-out score is therefore not comparable with others."
            )
        length = matches.length(player, fast=TEAMWORK_DEALS)
        teamwork = Teamwork(suite=SUITE, response_cpu_minutes=stored.cpu_minutes_each)
        for half, names in (("held_out", HELD_OUT), ("training", TRAINING)):
            samples = []
            for partner in map(Player.of, names):
                unit = stored.responses[partner.name].gain
                own, anchored = (
                    edges_beside(one, partner, length, matches) for one in (player, matches.anchor)
                )
                samples.append((own, (own - anchored) / unit, 1 / unit))
                beside = Beside(
                    **_scaled(samples[-1:]).model_dump(),
                    partner=named(partner),
                    held_out=names is HELD_OUT,
                    deals=len(own),
                    scale=(anchored.mean(), anchored.mean() + unit),
                )
                teamwork.partners.append(beside)
                entry.teamwork = teamwork
            setattr(teamwork, half, _scaled(samples))


def edges_beside(player: Player, partner: Player, length: int, matches: Matches) -> NDArray[np.float64]:
    """The partnership's edge in each pair, float[length]."""
    return matches.play((player, partner), matches.anchor, length).edges


def _scaled(samples: Sequence[tuple[NDArray[np.float64], NDArray[np.float64], float]]) -> Scaled:
    """From each partner's edges, scores and score a trick. They share deals, so the means are by deal."""
    edges, scores, per_trick = (np.mean(part, axis=0) for part in zip(*samples, strict=True))
    step = 0.5 / math.sqrt(len(samples))
    edge, score = mean_of(edges, step, EDGE_BOUNDS), mean_of(scores, step * per_trick, _range(per_trick))
    return Scaled(edge=edge.value, edge_ci95=edge.ci95, score=score.value, score_ci95=score.ci95)


def _range(per_trick: float) -> Interval:
    return 2 * EDGE_BOUNDS[0] * per_trick, 2 * EDGE_BOUNDS[1] * per_trick
