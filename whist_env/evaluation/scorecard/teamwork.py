"""The track `teamwork`: play beside each partner of the suite, against ANCHOR."""

import json
import math
from collections.abc import Sequence

import numpy as np

from whist_env._support.files import CHECKPOINTS
from whist_env.agents.partners import HELD_OUT, SUITE, TRAINING
from whist_env.agents.player import Player
from whist_env.evaluation.entrants import training_of
from whist_env.evaluation.intervals import DIFFERENCE_BOUNDS, EDGE_BOUNDS, ONE_TRICK, mean_of
from whist_env.evaluation.match_result import MatchResult, paired_edges
from whist_env.evaluation.scorecard.deal_set import Matches
from whist_env.evaluation.scorecard.model import Beside, Entry, Named, Scaled, Teamwork

TEAMWORK_DEALS = 10_000
# Networks tuned to each partner, by `scripts/partners.py`. One's `gain` over ANCHOR is the score's unit.
RESPONSES_FILE = CHECKPOINTS / "partners" / "responses.json"


def measure_teamwork(entries: dict[Player, Entry], matches: Matches, notes: list[str]) -> None:
    """Fill in each entry's `teamwork`, partner by partner."""
    stored = json.loads(RESPONSES_FILE.read_bytes())
    responses = stored["responses"]
    cpu_minutes = stored["shared_cpu_minutes"] + sum(one["cpu_minutes"] for one in responses.values())
    for player, entry in entries.items():
        trained_with = " ".join(training_of(player).history.agents)
        if met := [name for name in HELD_OUT if name in trained_with]:
            notes.append(
                f"{player.label}, or a network that it started from, trained with {', '.join(met)}. "
                "Its held-out score is therefore not comparable with others."
            )
        length = matches.length(player, fast=TEAMWORK_DEALS)
        teamwork = Teamwork(suite=SUITE, response_cpu_minutes=cpu_minutes / len(responses))
        for half, names in (("held_out", HELD_OUT), ("training", TRAINING)):
            owns, anchored, units = [], [], []
            for partner in map(Player.of, names):
                anchored.append(matches.play((matches.anchor, partner), matches.anchor, length))
                owns.append(matches.play((player, partner), matches.anchor, length))
                units.append(responses[partner.name]["gain"])
                beside = Beside(
                    **_scaled(owns[-1:], anchored[-1:], units[-1:]).model_dump(),
                    partner=Named.of(partner),
                    held_out=names is HELD_OUT,
                    deals=owns[-1].deals,
                    scale=(anchored[-1].edge, anchored[-1].edge + units[-1]),
                )
                teamwork.partners.append(beside)
                entry.teamwork = teamwork
            setattr(teamwork, half, _scaled(owns, anchored, units))


def _scaled(owns: Sequence[MatchResult], anchored: Sequence[MatchResult], units: Sequence[float]) -> Scaled:
    """The mean over some partners, from the agent's match and ANCHOR's beside each, and each score's unit."""
    own_edges, anchored_edges = np.split(paired_edges([*owns, *anchored]), 2)
    per_trick = 1 / np.array(units)
    scores = (own_edges - anchored_edges) * per_trick[:, None]
    step = ONE_TRICK / math.sqrt(len(owns))
    # The matches share their deals, so the samples are the means by deal.
    edge = mean_of(own_edges.mean(axis=0), step, EDGE_BOUNDS)
    most = DIFFERENCE_BOUNDS[1] * per_trick.mean()
    score = mean_of(scores.mean(axis=0), step * per_trick.mean(), (-most, most))
    return Scaled(**edge.named("edge"), **score.named("score"))
