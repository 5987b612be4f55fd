import copy

import pytest
import torch

from whist_env.networks import Muon, Soap


def random(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def follow(gradients, weight, optimiser):
    for gradient in gradients:
        weight.grad = gradient
        optimiser.step()
    return weight.detach()


def trained(gradients, method=Soap):
    weight = torch.zeros_like(gradients[0], requires_grad=True)
    optimiser = method([weight], weight_decay=0)
    return follow(gradients, weight, optimiser), optimiser.state[weight]


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
@pytest.mark.parametrize("scale", [1e-6, 1e3])
def test_a_step_is_as_long_as_muons_whatever_the_size_of_the_gradient(shape, scale):
    gradient = scale * random(1, *shape)
    step, muons = trained(gradient)[0], trained(gradient, Muon)[0]
    assert float(step.norm() / muons.norm()) == pytest.approx(1, abs=0.15)
    assert torch.cosine_similarity(step.flatten(), muons.flatten(), dim=0) > 0.5


def test_the_bases_turn_to_the_directions_in_which_the_gradients_vary():
    rows, columns = (torch.linalg.qr(random(size, size)).Q for size in (3, 4))
    sizes = torch.outer(torch.tensor([16.0, 4, 1]), torch.tensor([64.0, 16, 4, 1]))
    state = trained(rows @ (sizes * random(100, 3, 4)) @ columns.T)[1]
    assert (rows.T @ state["row_basis"]).diag().abs().min() > 0.98
    assert (columns.T @ state["column_basis"]).diag().abs().min() > 0.98


def test_it_fits_correlated_inputs_better_than_muon():
    inputs = random(128, 16) * torch.logspace(0, -1.5, 16) @ torch.linalg.qr(random(16, 16)).Q
    wanted = inputs @ random(16, 4, seed=1)

    def final_loss(method):
        weight = torch.zeros(4, 16, requires_grad=True)
        optimiser = method([weight], weight_decay=0)
        for step in range(100):
            optimiser.param_groups[0]["lr"] = 0.2 * (1 - step / 100)
            optimiser.zero_grad()
            loss = (inputs @ weight.T - wanted).square().mean()
            loss.backward()
            optimiser.step()
        return loss.item()

    assert final_loss(Soap) < final_loss(Muon) / 2


def test_weights_without_a_gradient_stay_where_they_are():
    gradients = random(30, 4, 6)
    gradients[:3] = gradients[:, :, 2] = 0  # as behind a head that starts at zero, and for an unused input
    assert not trained(gradients[:3])[0].any()
    weight = trained(gradients)[0]
    assert weight[:, 2].abs().max() < 1e-3 * weight.abs().max()


def test_autocast_changes_nothing():
    with torch.autocast("cpu", torch.bfloat16):
        cast = trained(random(12, 4, 6))[0]
    assert torch.equal(cast, trained(random(12, 4, 6))[0])


def test_a_saved_state_goes_on_as_the_original_does():
    gradients = random(25, 4, 6)
    weight = torch.zeros(4, 6, requires_grad=True)
    first, second = Soap([weight], weight_decay=0), Soap([weight])
    follow(gradients[:13], weight, first)
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    assert torch.equal(follow(gradients[13:], weight, second), trained(gradients)[0])
