import copy

import pytest
import torch

from whist_env.networks import Muon, Soap, Suits
from whist_env.networks.muon import orthogonalise


@pytest.mark.parametrize("shape", [(2, 8, 24), (2, 24, 8)])
def test_it_evens_out_singular_values(shape):
    values = torch.linalg.svdvals(
        orthogonalise(torch.randn(shape, generator=torch.Generator().manual_seed(0)))
    )
    assert values.min() > 0.6 and values.max() < 1.25


def test_a_network_says_which_weights_it_takes():
    network = Suits(8, 8, 1)
    matrices = set(Muon(network).param_groups[0]["params"])
    taken = [name.removeprefix("trunk.") for name, weight in network.named_parameters() if weight in matrices]
    assert taken == [
        "suit_in.weight",
        *(f"blocks.0.{part}.weight" for part in ("gather", "spread", "inner", "outer")),
    ]


def step(network, optimiser):
    optimiser.zero_grad()
    network(torch.ones(2, 4)).square().sum().backward()
    optimiser.step()


def test_the_rest_follow_adam_and_the_state_can_be_saved():
    ours = torch.nn.Linear(4, 3)
    theirs, resumed = copy.deepcopy(ours), copy.deepcopy(ours)
    muon, adam = Muon(ours, lr=0.1, adam_ratio=0.5), torch.optim.Adam(theirs.parameters(), 0.05, (0.9, 0.99))
    for _ in range(3):
        step(ours, muon)
        step(theirs, adam)
    torch.testing.assert_close(ours.weight, theirs.weight)

    again = Muon(resumed)
    resumed.load_state_dict(ours.state_dict())
    again.load_state_dict(copy.deepcopy(muon.state_dict()))
    step(ours, muon)
    step(resumed, again)
    assert torch.equal(ours.weight, resumed.weight)


@pytest.mark.parametrize("method", [Muon, Soap])
def test_its_state_follows_a_network_that_moves_after_it_is_made(method):
    network = torch.nn.Linear(4, 3)
    optimiser = method(network.parameters())
    network.double()  # as SB3 moves a policy to a GPU
    network(torch.ones(2, 4).double()).sum().backward()
    optimiser.step()
    assert optimiser.state[network.weight]["momentum"].dtype == torch.float64
    assert optimiser.state[network.bias]["exp_avg"].dtype == torch.float64
