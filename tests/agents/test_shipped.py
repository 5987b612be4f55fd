"""What ships under a fixed name never changes, and comes with its papers."""

import shutil
from pathlib import Path

import pytest

from whist_env.agents.loading import LATEST, SHIPPED
from whist_env.agents.network.checkpoint import WEIGHTS, read_checkpoint, read_metadata
from whist_env.bundled import CHECKPOINTS
from whist_env.evaluation import Scorecard
from whist_training.config_files import load_config
from whist_training.loop import train

CHAMPION_RUN = Path(__file__).parents[2] / "training" / "champion-run"
CHECKSUMS = {
    "novice-v1": "5543fef2366e4f23be41eb26a49b89480451ab9ccffcb677ba1f7ed8aec26639",
    "club-v1": "f3886b3b938cb96dabef067f24ccb688910d3493434b7b891c89157c31bdf69a",
    "champion-v1": "cc4832d76744ae0a300383eba7dd5f080806e27528dd8e357d0e99ea18277c86",
}


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_weights_are_unchanged(name):
    metadata, _ = read_checkpoint(CHECKPOINTS / name)
    assert metadata.files[WEIGHTS].sha256 == CHECKSUMS[name]


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_weights_have_their_scorecard(name):
    card = Scorecard.read(CHECKPOINTS / name / "scorecard.json")
    assert card.complete and [agent.name for agent in card.agents] == [name]


def test_the_kept_run_carries_on_from_the_champion(tmp_path):
    before = read_metadata(CHAMPION_RUN)
    assert before.progress.deals >= read_metadata(CHECKPOINTS / LATEST["champion"]).progress.deals
    deals = before.progress.deals + 48
    config = load_config("champion", [f"deals={deals}", "reports.matches=0", "reports.final_deals=500"])
    after = train(config, shutil.copytree(CHAMPION_RUN, tmp_path / "run"), resume=True, quiet=True).metadata
    assert after.progress.deals == deals
    assert after.curve[-1].deals == deals and after.curve[-1].edge > 0.2
