"""The discrete flow model, against distributions that are known exactly."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from numpy.random import default_rng
from scipy import stats

from stride_ros.errors import InvalidInput, MalformedFile, UnknownName
from stride_ros.formats.files.tensors import load_tensors, save_tensors
from stride_ros.tasks.flow import FREE, Model, Network
from stride_ros.tasks.flow.markov_chain import MarkovChain
from stride_ros.training import loop
from stride_ros.training.flow_fitting import FlowTrainer, fit_flow

torch.set_num_threads(1)
VARIANTS = "mask", "uniform", "cloning"
PAIRS = np.array([*product(range(3), range(2))])
CHANCES = np.array([0.4, 0.02, 0.03, 0.3, 0.2, 0.05])
# On a ring of 3 cells, the context gives the start. A step is an action, the cell before it, and the goal.
RING = Network(features=(3,), streams=(2, 3, 3), horizon=2, width=32, layers=1, heads=2)
STARTS = np.arange(3).reshape(3, 1, 1)


def walks(rng, count):
    """Two cells back, or three times as often, two forward."""
    start, forward = rng.integers(3, size=(count, 1)), rng.random((count, 1)) < 0.75
    way = 2 * forward - 1
    streams = np.broadcast_arrays(forward, (start + way * [0, 1]) % 3, (start + 2 * way) % 3)
    return start[..., None], np.stack(streams, axis=-1)


@pytest.fixture(scope="module", params=VARIANTS)
def walker(request):
    return fit_flow(RING, walks, 250, request.param, entropy=0)[0]


def likelihood(chain, tokens, clean, time):
    noise = 1 / np.array(chain.streams) if chain.uniform else tokens == FREE
    return time * (tokens == clean) + (1 - time) * noise


@pytest.mark.parametrize("uniform, revision", [*product([False, True], [0, 2])])
@pytest.mark.parametrize("pin", [FREE, 1])
def test_exact_posteriors_give_the_distribution(uniform, revision, pin):
    chain, rng, steps = MarkovChain((3, 2), uniform), default_rng(0), 60
    times, target = iter(np.arange(steps) / steps), CHANCES * ((PAIRS[:, 1] == pin) | (pin == FREE))
    states = np.array([*product(range(FREE, 3), range(FREE, 2))])

    def guess(tokens, trust):
        """Each token from its own marginal, as a perfect network would give it."""
        joint = target * likelihood(chain, states[:, None], PAIRS, next(times) + 1e-9).prod(axis=-1) + 1e-300
        below = (joint.cumsum(axis=1) / joint.sum(axis=1, keepdims=True))[(tokens + 1) @ [3, 1], :-1]
        return np.stack([PAIRS[(rng.random((len(below), 1)) > below).sum(axis=1), s] for s in (0, 1)], axis=1)

    drawn = chain.run(guess, np.tile([FREE, pin], (5000, 1)), steps, revision, rng)
    assert drawn.min() >= 0
    assert np.bincount(drawn @ [2, 1], minlength=6) / 5000 == pytest.approx(target / target.sum(), abs=0.025)


@pytest.mark.parametrize("uniform, revision, time", [*product([False, True], [0, 3], [0.2, 0.9])])
def test_the_rates_obey_the_forward_equation_of_the_corruption(uniform, revision, time):
    chain, values, clean = MarkovChain((4,), uniform), np.arange(0 if uniform else FREE, 4), 2
    towards, away = chain.rates(time, revision)
    matrix = np.zeros((len(values), len(values)))
    matrix[:, values == clean] = towards
    matrix[values == clean] = away * likelihood(chain, values, clean, 0)
    matrix -= np.diag(matrix.sum(axis=1))
    now, later = (likelihood(chain, values, clean, t) for t in (time, time + 1e-6))
    assert now @ matrix == pytest.approx((later - now) / 1e-6, abs=1e-6)
    noisy = chain.corrupted(np.full((20_000, 1), clean), time, default_rng(0))
    assert (noisy == values).mean(axis=0) == pytest.approx(now, abs=0.015)


def untrained(variant):
    trainer = FlowTrainer(Network((4, 3), (5, 2, 3), 4, width=16, heads=2), variant, 0, seed=1)
    for weight in trainer.weights.values():
        weight.data.normal_(std=0.4)
    return trainer, Model(
        trainer.network, variant, {n: w.detach().cpu().numpy() for n, w in trainer.weights.items()}
    )


def logits(ops, network, contexts, plans, causal):
    return network.predict(ops, network.encode(ops, contexts), plans, np.full(plans.shape, 0.7), causal)


@pytest.mark.parametrize("causal", [False, True])
def test_numpy_equals_torch_and_a_context_is_a_set(causal):
    (trainer, model), rng = untrained("mask"), default_rng(0)
    contexts, plans = rng.integers(FREE, (4, 3), (3, 6, 2)), rng.integers(FREE, (5, 2, 3), (3, 2, 4, 3))
    ours = logits(model.ops, model.network, contexts, plans, causal)
    theirs = logits(trainer.ops, model.network, contexts, plans, causal)
    assert ours == pytest.approx(theirs.detach().cpu().numpy(), abs=1e-4)
    padded = np.concatenate([np.full((3, 2, 2), FREE), contexts[:, ::-1]], axis=1)
    assert logits(model.ops, model.network, padded, plans, causal) == pytest.approx(ours, abs=1e-4)
    plans[:, :, 2:, 0] = (plans[:, :, 2:, 0] + 1) % 5
    change = abs(logits(model.ops, model.network, contexts, plans, causal) - ours).max(axis=(0, 1, 3))
    assert (change > 1e-4).tolist() == [not causal] * 3 + [True]


def test_clonings_samples_have_the_likelihood_that_its_energy_gives():
    model, context = untrained("cloning")[1], np.array([[[1, 2]]])
    plans = np.zeros((1, 5**4, 4, 3), int)
    plans[..., 0] = [*product(range(5), repeat=4)]
    chances = np.exp(-model.energy(context, plans)[0].astype(float))
    assert chances.sum() == pytest.approx(1, abs=1e-4)
    drawn = model.sample(context, default_rng(0), 4000, ranked=False)[0, :, :, 0]
    expected = 4000 * chances.reshape(25, 25).sum(axis=1) / chances.sum()
    assert stats.chisquare(np.bincount(drawn[:, :2] @ [5, 1], minlength=25), expected).pvalue > 0.001


def test_free_rollouts_choose_goals_as_the_demonstrations_did(walker):
    plans = walker.sample(STARTS, default_rng(0), 100, steps=20, ranked=False)
    ends = STARTS[:, 0] + (2 * plans[..., 0] - 1).sum(axis=-1)
    assert plans[..., 0].mean() == pytest.approx(0.75, abs=0.08)
    assert (ends % 3 == plans[:, :, -1, 2]).mean() > 0.8  # Unrelated goals would agree in under 0.6.


def test_a_pinned_goal_steers_the_actions(walker):
    pins = np.full((3, 2, 3), FREE)
    pins[..., 2] = (STARTS[:, 0] - 2) % 3
    plans = walker.sample(STARTS, default_rng(0), 40, pins, steps=8)
    assert (plans[..., 2] == pins[:, None, :, 2]).all()
    assert (plans[..., 0] == 0).mean() > 0.85


def test_plans_come_in_order_of_energy_and_a_wrong_one_has_more(walker):
    plans = walker.sample(STARTS, default_rng(0), 12, temperature=3)
    assert (np.diff(walker.energy(STARTS, plans)) > -1e-4).all()
    contexts, right = walks(default_rng(1), 20)
    wrong = right.copy()
    wrong[:, 1, 0] ^= 1
    assert (np.diff(walker.energy(contexts, np.stack([right, wrong], axis=1))) > 1).all()


@pytest.mark.parametrize("variant", VARIANTS)
def test_pins_and_bans_hold_whatever_the_network_says(variant):
    model, rng = untrained(variant)[1], default_rng(0)
    pins = np.where(rng.random((6, 4, 3)) < 0.3, rng.integers((5, 2, 3), size=(6, 4, 3)), FREE)
    banned = {0: rng.permuted(np.tile(np.arange(5) < 3, (6, 4, 1)), axis=-1), 2: np.arange(3) == 1}
    plans = model.sample(np.zeros((6, 1, 2), int), rng, 20, pins, banned, revision=4).swapaxes(0, 1)
    assert (plans >= 0).all() and ((plans == pins) | (pins == FREE)).all()
    assert not (np.take_along_axis(banned[0][None], plans[..., :1], -1) & (pins[..., :1] == FREE)).any()
    assert not ((plans[..., 2] == 1) & (pins[..., 2] == FREE)).any()


def test_the_multiplier_holds_the_entropy_at_its_bound_and_fades_when_that_is_slack():
    def certain(rng, count):
        return np.zeros((count, 1, 1), int), np.zeros((count, 1, 1), int)

    def coin(rng, count):
        return np.zeros((count, 1, 1), int), rng.integers(2, size=(count, 1, 1))

    network = Network((1,), (2,), 1, width=4, layers=1, heads=1)
    model, losses = fit_flow(network, certain, 700, entropy=0.3, batch=8)
    chance = np.exp(-model.energy(np.zeros((1, 1, 1), int), np.zeros((1, 1, 1, 1), int)).item())
    assert stats.entropy([chance, 1 - chance]) == pytest.approx(0.3, abs=0.05)
    # Where the gradient of -log p - multiplier * entropy vanishes.
    assert losses[-1, 2] == pytest.approx(1 / (chance * np.log(chance / (1 - chance))), rel=0.2)
    assert fit_flow(network, coin, 50, entropy=0.3)[1][-1, 2] < 0.008


def test_an_interrupted_run_ends_as_a_whole_one(tmp_path, monkeypatch):
    def killed(share, loss):
        if share > 0.5:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "_SAVE_EVERY", 5)
    whole, path = fit_flow(RING, walks, 16), tmp_path / "run"
    with pytest.raises(KeyboardInterrupt):
        fit_flow(RING, walks, 16, checkpoint=path, report=killed)
    shares = []
    resumed = fit_flow(RING, walks, 16, checkpoint=path, report=lambda share, _: shares.append(share))
    assert len(shares) == 11 and resumed[1][-1, 2] == pytest.approx(whole[1][-1, 2])
    for name, weight in whole[0].weights.items():
        assert resumed[0].weights[name] == pytest.approx(weight, abs=1e-5)
    with pytest.raises(InvalidInput, match="other settings"):
        fit_flow(RING, walks, 16, "uniform", checkpoint=path)


def as_released(path, kind, version):
    """Write a file again as Stride 0.1 did: a version lower, with other names for the attention's layers."""
    notes, arrays = load_tensors(path, kind, version)
    for new, old in (".query.", ".ask."), (".key_value.", ".offer."), (".output.", ".mix."):
        assert any(new in name for name in arrays)
        arrays = {name.replace(new, old): array for name, array in arrays.items()}
    save_tensors(path, kind, version - 1, notes | {"version": version - 1}, arrays)


def test_a_checkpoint_and_a_model_of_the_first_release_open_whole(tmp_path, monkeypatch):
    def killed(share, _):
        if share > 0.5:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "_SAVE_EVERY", 4)
    with pytest.raises(KeyboardInterrupt):
        fit_flow(RING, walks, 16, checkpoint=(path := tmp_path / "checkpoint"), report=killed)
    as_released(path, "checkpoint", 3)
    fit_flow(RING, walks, 16, checkpoint=path)[0].save(path := tmp_path / "model")
    as_released(path, "task model", 2)
    resumed, whole = Model.load(path).weights, fit_flow(RING, walks, 16)[0].weights
    assert resumed.keys() == whole.keys() and all(np.array_equal(resumed[k], whole[k]) for k in whole)


def test_a_stored_model_samples_alike_and_a_damaged_one_is_refused(tmp_path):
    model, path = replace(untrained("uniform")[1], notes={"names": ["Tür"]}), tmp_path / "model"
    model.save(path)
    loaded, context = Model.load(path), np.array([[[1, 2]]])
    assert loaded.notes == model.notes
    assert (loaded.sample(context, default_rng(0)) == model.sample(context, default_rng(0))).all()
    notes, arrays = load_tensors(path, "task model", 2)
    for changed_notes, changed_arrays, cause in (
        ({"version": 3}, {}, "version 3"),
        ({"variant": "other"}, {}, "no variant"),
        ({"network": notes["network"] | {"heads": 0}}, {}, "whole sizes"),
        ({"network": notes["network"] | {"horizon": 5}}, {}, "do not fit"),
        ({"network": None}, {}, "damaged"),
        ({}, {"out.bias": arrays["out.bias"] * np.nan}, "NaN"),
    ):
        save_tensors(path, "task model", 2, notes | changed_notes, arrays | changed_arrays)
        with pytest.raises(MalformedFile, match=cause):
            Model.load(path)


@pytest.mark.parametrize(
    "given, cause",
    [
        ({"contexts": np.array([[[4, 0]]])}, r"contexts\[0, 0, 0\] must be from -1 to 3, not 4"),
        ({"contexts": np.zeros((1, 1, 2))}, "integers"),
        ({"pinned": np.array([0, 2, 0])}, "pinned.* to 1, not 2"),
        ({"pinned": np.zeros((3, 3), int)}, "pinned does not broadcast"),
        ({"banned": {1: np.ones(2, bool)}}, "every value of stream 1"),
        ({"banned": {1: np.ones(3, bool)}}, "does not broadcast"),
        ({"banned": {3: np.zeros(2, bool)}}, "no stream"),
        ({"count": 0}, "count"),
        ({"temperature": np.nan}, "temperature"),
    ],
)
def test_bad_arguments_are_named(given, cause):
    with pytest.raises(InvalidInput, match=cause):
        untrained("mask")[1].sample(**{"contexts": np.array([[[0, 0]]]), "rng": default_rng(0)} | given)


def test_bad_training_settings_are_named():
    with pytest.raises(UnknownName, match="mask, uniform, cloning"):
        fit_flow(RING, walks, 1, "masked")
    with pytest.raises(InvalidInput, match="steps"):
        fit_flow(RING, walks, 0)
    with pytest.raises(InvalidInput, match=r"0\.693"):
        fit_flow(RING, walks, 1, entropy=0.7)
    with pytest.raises(InvalidInput, match="horizon"):
        fit_flow(replace(RING, horizon=3), walks, 1)
