"""The TRL recipe as a user runs it, on a tiny model that is built here, so that nothing is downloaded."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from whist_env import parse_card

pytestmark = pytest.mark.recipe

ROOT = Path(__file__).parents[2]
RECIPES = ROOT / "training/recipes"


@pytest.fixture(scope="module")
def tokenizer():
    """One token for each byte."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({letter: number for number, letter in enumerate(alphabet)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    template = "{% for message in messages %}{{ message.content }}<end>{% endfor %}"
    return PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<end>", pad_token="<pad>", chat_template=template
    )


def test_only_a_finished_reply_with_a_legal_card_has_a_value(tokenizer, monkeypatch):
    monkeypatch.syspath_prepend(RECIPES)
    from trl_grpo import reply_values

    values = np.full(52, np.nan)
    values[parse_card("SQ")] = 2.5
    replies = ["Card: QS<end>", "QS<end><pad>", "Card: QS", "Card: KS<end>", "Hello<end>"]
    found = reply_values(tokenizer, tokenizer(replies)["input_ids"], [values] * 5)
    assert np.array_equal(found, [2.5, 2.5, np.nan, np.nan, np.nan], equal_nan=True)


def test_two_steps_train_and_measure_a_model(tokenizer, tmp_path):
    from transformers import AutoModelForCausalLM, LlamaConfig

    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    tokens = {"eos_token_id": tokenizer.eos_token_id, "pad_token_id": tokenizer.pad_token_id}
    model = AutoModelForCausalLM.from_config(LlamaConfig(vocab_size=len(tokenizer), **sizes, **tokens))
    model.save_pretrained(tmp_path / "tiny")
    tokenizer.save_pretrained(tmp_path / "tiny")

    options = ["--model", "tiny", "--steps", "2", "--warm-start", "2", "--test", "4", "--out", "run"]
    guard = {
        "PYTHONPATH": os.pathsep.join([str(ROOT / "tests/recipes/loopback_guard"), str(ROOT)]),
        "LOOPBACK_GUARD_LOG": str(tmp_path / "outside.log"),
    }
    command = [sys.executable, RECIPES / "trl_grpo.py", *options]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | guard, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert not (tmp_path / "outside.log").exists()

    results = json.loads((tmp_path / "run/results.json").read_text("utf-8"))
    assert list(results) == ["before", "after the warm start", "after GRPO"]
    last = results["after GRPO"]
    assert last["unusable"][0] == 1  # random weights say nothing useful, so every card is a random one
    assert last["regret"] == last["regret_of_random"]
    assert last["regret"][0] > 0
    trained = AutoModelForCausalLM.from_pretrained(tmp_path / "run")
    assert not trained.lm_head.weight.equal(model.lm_head.weight)
