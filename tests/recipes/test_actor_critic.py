"""The actor and the all-seeing critic, as a module and as SB3's policies."""

import gymnasium
import numpy as np
import pytest
import torch

import whist_env
from whist_env.errors import CheckpointError, InvalidInputError
from whist_env.networks import ActorCritic, HandsCritic, MaskedActor, Muon, Soap, save_network

SIZE = {"width": 8, "context": 12, "blocks": 1}


def stirred(network):
    """The heads start at zero, and would hide what reaches them."""
    generator = torch.Generator().manual_seed(0)
    for weight in network.parameters():
        weight.data += 0.1 * torch.randn(weight.shape, generator=generator)
    return network


@pytest.fixture
def seen(positions):
    state = positions.hands().reshape(-1, 208).astype("float32")
    return {key: torch.from_numpy(part) for key, part in {**positions.observe(), "state": state}.items()}


def test_the_state_moves_the_values_and_never_the_logits(seen):
    network, (observation, mask, state) = stirred(ActorCritic(**SIZE)), seen.values()
    logits, values = network(observation, mask, state)
    scrambled, other_values = network(observation, mask, state.roll(52, 1))
    assert torch.equal(logits, scrambled)
    assert torch.equal(logits, network(observation, mask)[0])
    assert (values != other_values).all()
    assert torch.equal(logits.softmax(1) > 0, mask.bool())


def test_the_actor_and_the_critic_also_stand_alone(seen):
    (observation, mask, state), whole = seen.values(), stirred(ActorCritic(**SIZE))
    actor, critic = MaskedActor(**SIZE), stirred(HandsCritic(**SIZE))
    actor.actor.load_state_dict(whole.actor.state_dict())
    assert torch.equal(actor(observation, mask), whole(observation, mask, state)[0])
    values = critic(observation, state)
    assert values.shape == (len(mask), 1)
    assert (values != critic(observation, state.roll(52, 1))).all()
    torch.testing.assert_close(torch.vmap(critic)(observation, state), values)


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:.*torch.jit")
def test_torch_gives_what_the_kernels_do(seen):
    network, inputs = stirred(ActorCritic(**SIZE)), tuple(seen.values())
    expected = network(*inputs)
    torch.testing.assert_close(network(inputs[0].clone().requires_grad_(), *inputs[1:]), expected)
    torch.testing.assert_close(torch.vmap(network)(*inputs), expected)
    traced = torch.jit.trace(network, tuple(part.flip(0) for part in inputs), check_trace=False)
    torch.testing.assert_close(traced(*inputs), expected)


@pytest.mark.parametrize("batch", [(), (2, 3)])
@pytest.mark.parametrize("fill", [torch.zeros, torch.rand])
def test_it_takes_the_dummy_inputs_of_libraries(fill, batch):
    logits, values = stirred(ActorCritic(**SIZE))(*(fill(*batch, size) for size in (465, 52, 208)))
    assert (logits.shape, values.shape) == ((*batch, 52), (*batch, 1))
    assert logits.isfinite().all() and values.isfinite().all()


def test_the_whole_position_is_not_taken_for_the_hands(seen, positions):
    with pytest.raises(InvalidInputError, match="state=True"):
        ActorCritic(**SIZE)(seen["observation"], None, torch.from_numpy(positions.state()))


def test_the_actor_saves_as_an_agent(seen, tmp_path):
    network = stirred(ActorCritic(**SIZE))
    save_network(network.actor, tmp_path)
    assert whist_env.load_agent(tmp_path).act(seen).tolist() == network(*seen.values())[0].argmax(1).tolist()


@pytest.fixture(params=["MaskablePPO", "PPO"])
def build(request):
    """Makes a small model, by default with its algorithm's own policy from here."""
    contrib, sb3 = pytest.importorskip("sb3_contrib"), pytest.importorskip("stable_baselines3")
    from whist_env.envs.sb3 import WhistVecEnv
    from whist_env.envs.sb3_policies import MaskableWhistPolicy, WhistPolicy

    algorithm, ours = (
        (sb3.PPO, WhistPolicy) if request.param == "PPO" else (contrib.MaskablePPO, MaskableWhistPolicy)
    )

    def build(policy=ours, env=None, state=True, **policy_kwargs):
        env = env or WhistVecEnv(2, seat="NS", state=state, illegal_move="raise")
        return algorithm(
            policy, env, n_steps=16, batch_size=16, n_epochs=1, seed=0, policy_kwargs=policy_kwargs
        )

    return build


def test_a_policy_keeps_the_state_from_its_actor_and_its_zip_plays_without_it(build, seen, tmp_path):
    model = build(**SIZE)
    policy = stirred(model.learn(32).policy)
    cards, values, chances = policy(seen, deterministic=True)
    _, other_values, other_chances = policy(seen | {"state": seen["state"].roll(52, 1)}, deterministic=True)
    assert torch.equal(chances, other_chances)
    assert (values != other_values).all()

    model.save(tmp_path / "model")
    blind = {key: seen[key].numpy() for key in ("observation", "action_mask")}
    np.testing.assert_array_equal(whist_env.load_agent(tmp_path / "model").act(blind), cards)
    resumed = type(model).load(tmp_path / "model", model.env)
    np.testing.assert_array_equal(resumed.predict(blind, deterministic=True)[0], cards)
    resumed.learn(16)
    assert not torch.equal(
        resumed.policy.network.actor.card_head.weight, policy.network.actor.card_head.weight
    )


def test_muon_takes_the_trunks_unless_another_optimiser_is_chosen(build):
    policy = build(**SIZE).policy
    assert isinstance(policy.optimizer, Muon)
    matrices = [*policy.network.actor.trunk.muon_weights(), *policy.network.critic.trunk.muon_weights()]
    assert set(policy.optimizer.param_groups[0]["params"]) == set(matrices)
    soap = build(optimizer_class=Soap, **SIZE).learn(16).policy.optimizer
    assert isinstance(soap, Soap) and len(soap.param_groups[0]["params"]) == len(matrices)
    assert isinstance(build(optimizer_class=torch.optim.Adam).learn(16).policy.optimizer, torch.optim.Adam)


def test_a_policy_saves_and_loads_alone_at_its_size(build, tmp_path):
    policy = build(**SIZE).policy
    policy.save(tmp_path / "policy")
    torch.testing.assert_close(type(policy).load(tmp_path / "policy").state_dict(), policy.state_dict())


def test_a_policy_asks_for_the_state(build):
    with pytest.raises(InvalidInputError, match="state=True"):
        build(state=False)


@pytest.mark.parametrize("policy", ["MultiInputPolicy", "MlpPolicy"])
def test_a_zip_whose_actor_reads_the_state_is_refused(build, policy, tmp_path):
    env = gymnasium.make("Whist-v0", state=True)
    model = build(policy, gymnasium.wrappers.FlattenObservation(env) if policy == "MlpPolicy" else env)
    model.save(tmp_path / "model")
    with pytest.raises(CheckpointError, match="cannot play Whist: its actor reads 'state'"):
        whist_env.load_agent(tmp_path / "model.zip")
