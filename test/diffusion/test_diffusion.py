"""The prior: its geometry, its two back ends, its file and its training."""

import dataclasses

import numpy as np
import pytest
import torch
from gantry import gantry
from safetensors.numpy import save_file

from stride_ros import Box, JointGoal, Obstacle, Planner, Pose, Request, Robot, Scene
from stride_ros.collision.workcell import build_workcell
from stride_ros.diffusion import schedule
from stride_ros.diffusion.denoiser import Denoiser
from stride_ros.diffusion.inference import denoise, encode
from stride_ros.diffusion.prior import Prior, find_prior
from stride_ros.diffusion.sampler import Sampler, Sampling
from stride_ros.diffusion.torus import centre_first_joint, exp_map, log_map
from stride_ros.errors import InvalidInput, MalformedFile, UnknownName
from stride_ros.formats.files.tensors import save_tensors
from stride_ros.planning.bulk.pools import local_pool
from stride_ros.planning.clock import Clock
from stride_ros.planning.refining import Refiner
from stride_ros.scene.shapes import moved
from stride_ros.training import loop, prior_fitting
from stride_ros.training.dataset import expert_dataset
from stride_ros.training.general_problems import random_problems
from stride_ros.trajectory.splines import straight_path

PANDA = Robot.load("panda")
PRIOR = find_prior("general", PANDA)
START, GOAL = np.array([[-1.0, 0.3, 0, -1.8, 0, 2, 0.8], [1.0, 0.4, 0.1, -1.7, 0, 2.1, 0.5]])
WALL = Box((0.5, 0.04, 0.6), Pose((0.6, 0, 0.3)))


def unguided(shape, start, goal):
    cell = build_workcell(
        PANDA, Scene([Obstacle("wall", shape)]), dict(zip(PANDA.joint_names, start, strict=True))
    )
    sampler = Sampler(PRIOR, cell.space, start, goal, Refiner(cell, start, goal, Clock()).end_clearances)
    return np.array(sampler.sample(Sampling(5, (0.9, 0.5), 0, 1), lambda *_: 0.0, np.random.default_rng(0)))


def test_a_perfect_prediction_gives_back_the_clean_sample():
    clean, random = np.random.default_rng(0).normal(size=(2, 12, 7))
    for level in 0.01, 0.5, 1.0:
        shares = np.cos(level * np.pi / 2), np.sin(level * np.pi / 2)
        noisy, predicted = (
            schedule.add_noise(clean, random, *shares),
            schedule.velocity_target(clean, random, *shares),
        )
        np.testing.assert_allclose(
            schedule.split_prediction(noisy, predicted, *shares), [clean, random], atol=1e-12
        )


def test_the_exponential_keeps_the_ends_and_the_logarithm_undoes_it():
    line, tangents = straight_path(START, GOAL, 16), np.random.default_rng(1).normal(size=(3, 12, 7))
    paths = exp_map(line, tangents, PRIOR.modes)
    assert (paths[:, [0, 1, -2, -1]] == [START, START, GOAL, GOAL]).all()
    np.testing.assert_allclose(log_map(line, paths, PRIOR.scales), tangents, atol=1e-9)


@pytest.mark.parametrize("angle", [0.7, -1.8, 2.9, 2 * np.pi])
def test_samples_turn_with_the_scene_even_across_the_dead_arc(angle):
    turn, shift = Pose(quat_xyzw=(0, 0, np.sin(angle / 2), np.cos(angle / 2))), angle * np.eye(7)[0]
    turned = unguided(moved(WALL, turn), START + shift, GOAL + shift)
    np.testing.assert_allclose(turned - shift, unguided(WALL, START, GOAL), atol=2e-3)


def test_the_first_joint_goes_the_long_way_round_when_the_short_one_is_barred():
    start, goal = START.copy(), GOAL.copy()
    start[0], goal[0] = -2.7, 2.7
    result = Planner(fallback=False).plan(Scene([Obstacle("wall", WALL)]), Request(start, JointGoal(goal)))
    assert result.source == "diffusion"
    assert abs(result.trajectory.positions[:, 0]).min() < 0.1


def test_guidance_between_steps_lowers_the_cost_of_the_samples():
    cell = build_workcell(
        PANDA, Scene([Obstacle("wall", WALL)]), dict(zip(PANDA.joint_names, START, strict=True))
    )
    refiner = Refiner(cell, START, GOAL, Clock())
    sampler = Sampler(PRIOR, cell.space, START, GOAL, refiner.end_clearances)
    plain, guided = (
        [refiner.guide(path, 1) for path in sampler.sample(how, refiner.guide, np.random.default_rng(0))]
        for how in (Sampling(16, (0.9, 0.5, 0.1), between, 1) for between in (0, 8))
    )
    assert np.mean(guided) < np.mean(plain)


def test_a_planner_takes_its_own_sampling():
    planner = Planner(sampling=Sampling(samples=3, levels=(1, 0.5), between=2, after=4))
    assert len(planner.plan(Scene([Obstacle("wall", WALL)]), Request(START, JointGoal(GOAL))).candidates) == 3
    with pytest.raises(InvalidInput, match="levels must be"):
        Sampling(3, (0.5, 0.9), 0, 1)


def test_unguided_samples_beat_the_straight_line_in_new_scenes():
    random, wins = np.random.default_rng(123456789), []
    while len(wins) < 100:
        for cell, start, goal in random_problems(PANDA, random):
            if np.linalg.norm(goal - start) < 1:  # So short a line is hard to better.
                continue
            refiner = Refiner(cell, start, goal, Clock())
            sampler = Sampler(PRIOR, cell.space, start, goal, refiner.end_clearances)
            best = sampler.sample(Sampling(4, (0.9, 0.5), 0, 1), refiner.guide, random)[0]
            wins.append(refiner.guide(best, 1) < refiner.guide(straight_path(start, goal, 16), 1))
    assert np.mean(wins) > 0.85


@pytest.mark.parametrize(("rows", "width", "blocks"), [(1, 320, 2), (4, 45, 1), (7, 100, 0)])
def test_the_kernels_match_the_network_that_is_trained(rows, width, blocks):
    random, network = np.random.default_rng(2), Denoiser(19, 7, 12, width, blocks, blocks)
    weights = {}
    for name, shape in network.layer_sizes().items():
        weights[f"{name}.weight"] = random.normal(size=shape) / shape[0] ** 0.5
        weights[f"{name}.bias"] = random.normal(size=shape[1])

    def layer(name, inputs, added):
        outputs = inputs @ weights[f"{name}.weight"] + weights[f"{name}.bias"]
        return outputs.clip(0) if name.endswith("up") else outputs + (0 if added is None else added)

    conditions, parts = random.normal(size=(1, 19)).astype("f4"), random.normal(size=(2, rows, 12, 7))
    line, shares = straight_path(START, GOAL, 16), (0.6, 0.8)
    noisy = schedule.add_noise(*parts, *shares)
    angles = exp_map(centre_first_joint(line), noisy, PRIOR.modes)[:, 2:-2]
    predicted = network.predict(
        np, layer, network.encode(layer, conditions), noisy, angles, np.array([shares] * rows)
    )
    for_scene, for_paths = dataclasses.replace(PRIOR, network=network, weights=weights).layers
    denoise(for_paths, encode(for_scene, conditions), centre_first_joint(line), PRIOR.modes, parts, shares)
    np.testing.assert_allclose(parts, schedule.split_prediction(noisy, predicted, *shares), atol=2e-3)


def test_the_general_prior_suits_both_frankas_and_no_other_arm(tmp_path):
    assert find_prior("general", Robot.load("fr3"))
    assert find_prior("general", gantry()) is None
    PRIOR.save(tmp_path / "mine.safetensors")
    with pytest.raises(
        InvalidInput, match="is a prior for panda and fr3, whose joints gantry does not share"
    ):
        find_prior(tmp_path / "mine.safetensors", gantry())
    with pytest.raises(UnknownName, match="no bundled prior 'generic'; choose from general"):
        find_prior("generic", PANDA)


def test_damaged_and_foreign_priors_are_refused(tmp_path):
    path = tmp_path / "prior.safetensors"

    def refused(text):
        with pytest.raises(MalformedFile, match=text):
            Prior.load(path)

    refused("cannot be read")
    PRIOR.save(path)
    path.write_bytes(path.read_bytes()[:100_000])
    refused("cannot be read")
    save_file({"x": np.zeros(3)}, path)
    refused("is not a Stride prior")
    save_tensors(path, "prior", 3, {}, {})
    refused("format version 3")
    dataclasses.replace(PRIOR, weights=PRIOR.weights | {"out.bias": np.zeros(5)}).save(path)
    refused("do not fit")
    dataclasses.replace(PRIOR, scales=PRIOR.scales * np.nan).save(path)
    refused("NaN")


def test_training_learns_and_resumes_where_it_was_killed(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_SAVE_EVERY", 20)
    monkeypatch.setattr(prior_fitting, "BATCH", 32)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    data = expert_dataset([PANDA], 60, tmp_path, 0, local_pool(1), lambda *_: None)
    with pytest.raises(InvalidInput, match="was made for panda"):
        expert_dataset([Robot.load("fr3")], 60, tmp_path, 0, local_pool(1), lambda *_: None)

    def killed(share, _):
        if share == 25 / 150:
            raise KeyboardInterrupt

    shares = []
    whole, losses = prior_fitting.fit_prior([PANDA], data, 150, tmp_path / "whole", 0, lambda *_: None)
    with pytest.raises(KeyboardInterrupt):
        prior_fitting.fit_prior([PANDA], data, 150, tmp_path / "killed", 0, killed)
    resumed, resumed_losses = prior_fitting.fit_prior(
        [PANDA], data, 150, tmp_path / "killed", 0, lambda share, _: shares.append(share)
    )
    assert losses[-1, 1] < 0.7 * losses[0, 1]
    assert shares[0] == 21 / 150
    assert resumed_losses[:, 0].tolist() == [1, 50, 100, 150]
    for name, weight in whole.weights.items():
        np.testing.assert_allclose(resumed.weights[name], weight, atol=1e-6)
