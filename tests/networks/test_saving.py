"""A saved network plays as it did, or is refused with the cause before anything is written."""

import copy
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from own_networks import HalfPrecision, Lazy, Noisy, Plain, Projected, Remembering, scrambled
from playing import tables_after
from torch import nn

from whist_env import Rules, Tables, load_agent
from whist_env.agents.network import network_agent
from whist_env.errors import AgentError, CheckpointError, InvalidInputError
from whist_env.networks import Recurrent, Suits, load_network, save_network
from whist_env.networks.checkpoint import read_metadata


def chances(network, seen):
    observation, mask = (torch.from_numpy(rows).float() for rows in seen.values())
    with torch.no_grad():
        return network(observation, mask).float().masked_fill(mask == 0, -torch.inf).softmax(1).numpy()


@pytest.fixture
def default_float64():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda network: torch.compile(network, backend="eager"),
        nn.DataParallel,
        nn.Module.bfloat16,
        nn.Module.double,
    ],
)
def test_a_wrapped_or_converted_network_opens_without_trust(wrap, seen, tmp_path):
    network = scrambled(Suits(8, 8, 1)).bfloat16().float()
    save_network(wrap(copy.deepcopy(network)), tmp_path)
    np.testing.assert_allclose(load_agent(tmp_path).probabilities(seen), chances(network, seen), atol=1e-3)


@pytest.mark.parametrize("kind", [Lazy, HalfPrecision])
def test_awkward_classes_reopen(kind, seen, tmp_path):
    save_network(network := kind(), file := tmp_path / "new/mine.safetensors")
    found = load_agent(file, trust=True).probabilities(seen)
    np.testing.assert_allclose(found, chances(network, seen), atol=1e-5)
    with pytest.raises(CheckpointError, match="trust"):
        load_agent(file)


@pytest.mark.parametrize(
    ("make", "options", "cause"),
    [
        (lambda: Plain(8, "tanh"), {"hidden": 8}, "other outputs.*leave out activation"),
        (lambda: Plain(9), None, "does not fit.*leave out hidden"),
        (Plain, {"hidden": object()}, "JSON values"),
        (Projected, None, "waves is not in its state_dict"),
        (Noisy, None, "same outputs twice"),
        (lambda: load_network("champion,aim=game"), None, "two networks"),
        (lambda: type("Local", (Plain,), {})(), None, "cannot load"),
    ],
)
def test_a_network_that_would_not_reopen_alike_is_refused(make, options, cause, tmp_path):
    with pytest.raises(CheckpointError, match=f"cannot save .*{cause}"):
        save_network(make(), tmp_path / "saved", options)
    assert not list(tmp_path.iterdir())


def test_saving_changes_neither_the_network_nor_the_random_state_nor_other_files(tmp_path):
    network = Suits(8, 8, 1)
    network.card_head.eval()
    (other := tmp_path / "weights-0123abcd.safetensors").write_bytes(b"kept")
    weights, state = copy.deepcopy(network.state_dict()), torch.get_rng_state()
    save_network(network, tmp_path)
    torch.testing.assert_close(network.state_dict(), weights, rtol=0, atol=0)
    assert network.training and not network.card_head.training
    assert torch.equal(torch.get_rng_state(), state) and other.read_bytes() == b"kept"
    for taken in (tmp_path, other):
        with pytest.raises(CheckpointError, match="choose another path"):
            save_network(network, taken)


@pytest.mark.parametrize("name", ["latest", "latest.safetensors"])
def test_overwrite_keeps_only_the_latest_checkpoint(name, tmp_path):
    for width in (8, 16):
        save_network(Suits(width, 8, 1), tmp_path / name, overwrite=True)
    assert load_network(tmp_path / name).options["width"] == 16
    assert len(list(tmp_path.rglob("*.safetensors"))) == 1 and not list(tmp_path.rglob(".*"))


def test_overwrite_spares_a_training_run_and_a_file_of_another_kind(tmp_path):
    run = shutil.copytree(Path(__file__).parents[1] / "fixtures/run-v2", tmp_path / "run")
    for taken in (run, run / "checkpoint.json"):
        with pytest.raises(CheckpointError, match="choose another path"):
            save_network(Suits(8, 8, 1), taken, overwrite=True)
    assert "trainer" in read_metadata(run).files


def test_the_callers_default_dtype_changes_no_card(seen, request, tmp_path):
    expected = load_agent("champion").act(seen)
    request.getfixturevalue("default_float64")
    np.testing.assert_array_equal(load_agent("champion").act(seen), expected)
    save_network(network := Plain(), tmp_path)
    found = load_agent(tmp_path, trust=True).probabilities(seen)
    np.testing.assert_allclose(found, chances(network.float(), seen), atol=1e-5)
    assert torch.get_default_dtype() == torch.float64


@pytest.mark.parametrize(
    "name", ["club", "champion", "champion,aim=game", "partner-transformer-v1", "forgetful-v1"]
)
def test_the_network_behind_a_name_plays_as_its_agent(name, seen):
    expected = load_agent(name).probabilities(seen)
    np.testing.assert_allclose(chances(load_network(name), seen), expected, atol=1e-4)


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda network: pickle.loads(pickle.dumps(network))])
def test_every_method_of_a_loaded_network_is_the_same_player(copied, seen):
    network, inputs = copied(load_network("champion")), [torch.from_numpy(rows) for rows in seen.values()]
    logits = network(*inputs)
    assert torch.equal(network.with_hidden(*inputs)[0], logits) and torch.equal(
        network.forward(*inputs), logits
    )
    network.score_shown = None
    assert torch.equal(network.with_hidden(*inputs)[0], network(*inputs))
    assert not torch.allclose(network(*inputs), logits, atol=0.1)


@pytest.mark.parametrize(
    ("wrap", "error"),
    [
        (lambda network: network, InvalidInputError),
        (torch.vmap, InvalidInputError),
        (lambda network: torch.compile(network, backend="aot_eager", fullgraph=True), RuntimeError),
    ],
)
def test_a_loaded_network_that_needs_the_whole_deal_refuses_short_recall(wrap, error, tmp_path):
    save_network(Plain(), tmp_path)
    network, tables = wrap(load_network(tmp_path, trust=True)), tables_after(8, n=4)
    whole, short = (
        map(torch.from_numpy, tables.observe(recall=recall).values()) for recall in ("deal", "last_trick")
    )
    assert network(*whole).isfinite().all()
    with pytest.raises(error, match="needs the whole deal"):
        network(*short)


def test_a_loaded_network_with_memory_plays_as_its_agent_through_a_game(tmp_path):
    save_network(Remembering(), tmp_path, rules={"ranks": 3})
    agent, network = load_agent(tmp_path, trust=True), load_network(tmp_path, trust=True)
    tables, memory, own = (
        Tables(4, seed=0, episode="rubber", ranks=3),
        agent.initial_memory(4),
        network.initial_memory(4),
    )
    for _ in range(30):
        seen = tables.observe()
        observation, mask = map(torch.from_numpy, seen.values())
        logits, own = network(observation, mask, memory=own)
        expected, memory = agent.probabilities(seen, memory)
        np.testing.assert_allclose(logits.masked_fill(mask == 0, -torch.inf).softmax(1), expected, atol=1e-5)
        tables.step(expected.argmax(1))


def test_a_module_that_ends_in_a_softmax_keeps_its_probabilities(seen):
    network = scrambled(Plain())
    expected = chances(network, seen)
    network.last = nn.Sequential(network.last, nn.Softmax(1))
    np.testing.assert_allclose(network_agent(network).probabilities(seen), expected, atol=1e-4)


def test_loading_and_saving_again_keeps_the_play_and_the_history(seen, tmp_path):
    save_network(network := load_network("champion"), tmp_path)
    np.testing.assert_array_equal(load_agent(tmp_path).act(seen), load_agent("champion").act(seen))
    assert read_metadata(tmp_path).history == read_metadata("champion").history
    save_network(network, tmp_path / "tuned", rules=Rules(trump="NT"))
    np.testing.assert_array_equal(load_agent(tmp_path / "tuned").act(seen), load_agent("champion").act(seen))
    before = chances(network, seen)
    network.score_shown = None
    assert not np.allclose(chances(network, seen), before, atol=0.01)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("champoin", "Did you mean 'champion'"),
        ("club,temperature=1", "leave out temperature"),
        ("club,aim=win", "aim"),
    ],
)
def test_load_network_names_what_is_wrong(name, message):
    with pytest.raises((AgentError, CheckpointError, InvalidInputError), match=message):
        load_network(name)


def test_a_path_is_never_taken_for_a_shipped_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_network(Suits(8, 8, 1), "club")
    assert load_network(Path("club")).options["width"] == 8 != load_network("club").options["width"]


def test_a_checkpoint_of_short_recall_reads_only_the_last_trick(tmp_path):
    save_network(network := scrambled(Suits(8, 8, 1)), tmp_path, rules={"recall": "last_trick"})
    agent, tables = load_agent(tmp_path), Tables(16, seed=0)
    for _ in range(22):
        tables.step(tables.observe()["action_mask"].argmax(1))
    short = tables.observe(recall="last_trick")
    assert agent.recall == "last_trick"
    for shown in (short, tables.observe(), tables.views()):
        np.testing.assert_allclose(agent.probabilities(shown), chances(network, short), atol=1e-3)


@pytest.mark.parametrize("make", [Remembering, lambda: scrambled(Recurrent(8, 8, 1, 4))])
def test_a_network_with_memory_plays_as_its_own_loop_does(make, tmp_path):
    save_network(network := make(), tmp_path)
    agent, tables = load_agent(tmp_path, trust=True), Tables(8, seed=0, episode="game", recall="last_trick")
    assert agent.recall == "last_trick"
    memory, own = agent.initial_memory(8), network.initial_memory(8)
    for _ in range(60):
        seen = tables.observe()
        observation, mask = (torch.from_numpy(rows).float() for rows in seen.values())
        logits, own = network(observation, mask, own)
        cards, memory = agent.act(seen, memory)
        assert cards.tolist() == logits.masked_fill(mask == 0, -torch.inf).argmax(1).tolist()
        tables.step(cards)


@pytest.mark.parametrize(("episode", "turns"), [("deal", 1), ("game", 2)])
def test_a_memory_that_was_trained_on_single_deals_starts_afresh_with_each_deal(episode, turns, tmp_path):
    save_network(Remembering(), tmp_path, rules={"episode": episode})
    agent, tables = load_agent(tmp_path, trust=True), Tables(4, seed=0, episode="rubber")
    _, memory = agent.act(tables.observe(), agent.initial_memory(4))
    for _ in range(52):
        tables.step(tables.observe()["action_mask"].argmax(1))
    assert agent.act(tables.observe(), memory)[1][-1].tolist() == [turns] * 4


def test_an_agent_with_memory_takes_single_and_idle_seats_but_never_plays_without_its_memory():
    agent, tables = network_agent(Remembering()), Tables(2, seed=0)
    seen = tables.observe((tables.turn + np.arange(2)) % 4)
    start = agent.initial_memory(2)
    cards, memory = agent.act(seen, start)
    assert memory[-1].tolist() == [1, 0] and start[-1].tolist() == [0, 0]
    assert agent.act({key: rows[0] for key, rows in seen.items()}, agent.initial_memory(1))[0] == cards[0]
    for wrong in ((), (agent.initial_memory(3),)):
        with pytest.raises(InvalidInputError, match="has memory"):
            agent.act(seen, *wrong)
