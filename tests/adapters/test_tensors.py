"""Torch's tensors as observations and actions, as a training loop has them."""

import gymnasium
import pytest
import torch

import whist_env
from whist_env.errors import CardTypeError


def with_gradients(values):
    return torch.tensor(values, dtype=torch.float32, requires_grad=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_an_observation_that_needs_gradients_is_read(dtype):
    tables, agent = whist_env.Tables(3, 0), whist_env.load_agent("heuristic")
    for _ in range(9):
        tables.step(torch.tensor(agent.act(tables.observe())))
    seen = tables.observe()
    tensors = {key: with_gradients(values).to(dtype) for key, values in seen.items()}
    assert whist_env.decode_batch(tensors) == whist_env.decode_batch(seen)
    assert whist_env.decode_batch(list(tensors["observation"])) == whist_env.decode_batch(seen)
    assert agent.act(tensors).tolist() == agent.act(seen).tolist()


def test_the_oracle_reads_such_a_state():
    pytest.importorskip("endplay")
    tables, oracle = whist_env.Tables(1, 0), whist_env.load_agent("oracle")
    for _ in range(36):
        tables.step(tables.observe()["action_mask"].argmax(axis=1))
    assert oracle.act_open(with_gradients(tables.state()[0])) == oracle.act_open(tables.state()[0])


@pytest.mark.parametrize(
    ("make", "action"),
    [
        (whist_env.env, with_gradients(3)),
        (whist_env.parallel_env, {f"player_{seat}": with_gradients(3) for seat in range(4)}),
        (lambda: gymnasium.make("Whist-v0"), with_gradients(3)),
        (lambda: gymnasium.make_vec("Whist-v0", 2), with_gradients([3, 4])),
        (lambda: whist_env.Tables(2), with_gradients([3, 4])),
        (lambda: whist_env.Tables(2), [3, with_gradients(4)]),
    ],
)
def test_an_action_that_needs_gradients_is_no_integer(make, action):
    env = make()
    env.reset()
    with pytest.raises(CardTypeError, match="integer"):
        env.step(action)
