"""Priors for arms that are no Franka, for pairs, and from files of format version 1."""

import dataclasses
from functools import cache, partial

import numpy as np
import oracle
import pytest
import torch
import two_arms
import yaml
from gantry import gantry
from trials import LEFT, RIGHT, stride

from stride_ros import Box, Cylinder, JointGoal, Obstacle, Planner, Pose, Request, Robot, Scene
from stride_ros.collision.workcell import build_workcell
from stride_ros.diffusion.conditioning import condition_count, limb_conditions
from stride_ros.diffusion.denoiser import Denoiser
from stride_ros.diffusion.prior import Prior, find_prior
from stride_ros.diffusion.sampler import Sampler, Sampling
from stride_ros.diffusion.viewpoints import Viewpoints
from stride_ros.errors import InvalidInput, MalformedFile
from stride_ros.formats.files.tensors import load_tensors, save_tensors
from stride_ros.planning.bulk.pools import local_pool
from stride_ros.planning.clock import Clock
from stride_ros.planning.refining import Refiner
from stride_ros.training import dataset, evaluation, general, loop, prior_fitting, runs
from stride_ros.training.examples import examples_of
from stride_ros.training.expert import expert_examples
from stride_ros.training.general_problems import random_problems, whole_problems
from stride_ros.training.problems import in_hand
from stride_ros.training.routes import RouteFinder
from stride_ros.training.stance import stance_of
from stride_ros.trajectory.splines import straight_path

PANDA = Robot.load("panda")
GUESS = Sampling(1, (1.0,), 0, 1)


@pytest.fixture(autouse=True)
def _small_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(dataset, "_SHARD", 25)
    monkeypatch.setattr(evaluation, "_MOST", 6)
    for module in prior_fitting, general:
        monkeypatch.setattr(module, "BATCH", 32)


def cell_of(robot, q, *shapes, held=()):
    scene = Scene([Obstacle("things", shapes)] if shapes else [])
    return build_workcell(robot, scene, dict(zip(robot.joint_names, q, strict=True)), held)


def guess(prior, cell, start, goal, angle=0.0):
    sampler = Sampler(
        prior, cell.space, start, goal, Refiner(cell, start, goal, Clock()).end_clearances, angle
    )
    still = np.zeros_like(sampler.noise(1, np.random.default_rng(0)))
    return sampler.paths(sampler.denoised(still, still, 1.0)[0])[0]


@cache
def untrained(robot):
    views, random, weights = Viewpoints.of(robot), np.random.default_rng(0), {}
    network = Denoiser(condition_count(views), views.width, 12, 32, 1, 1)
    for name, shape in network.layer_sizes().items():
        weights[f"{name}.weight"] = random.normal(size=shape) / shape[0] ** 0.5
        weights[f"{name}.bias"] = np.zeros(shape[1])
    return Prior((robot.name,), robot.origins, views, network, np.full(12, 0.2), weights)


def test_a_prior_of_format_1_samples_as_it_did_in_version_0_1():
    start, goal = np.array([[-1.0, 0.3, 0, -1.8, 0, 2, 0.8], [1.0, 0.4, 0.1, -1.7, 0, 2.1, 0.5]])
    cell, prior = (
        cell_of(PANDA, start, Box((0.5, 0.04, 0.6), Pose((0.6, 0, 0.3)))),
        find_prior("panda_spheres", PANDA),
    )
    prior.save("again")
    for each in prior, Prior.load("again"):
        assert not each.viewpoints.detailed
        sampler = Sampler(each, cell.space, start, goal, np.array([0, 0.1]), 0.3)
        path = sampler.sample(GUESS, lambda *_: 0.0, np.random.default_rng(0))[0]
        np.testing.assert_allclose(
            path[7], [-0.0732, 0.166, 0.0538, -1.5033, 0.0074, 2.0037, 0.6375], atol=2e-3
        )


def test_a_run_goes_on_from_shards_of_format_1(tmp_path):
    plain = Viewpoints.plain(7, np.linalg.norm(PANDA.origins[2:, :3, 3], axis=1).sum())
    shard = expert_examples(PANDA, partial(random_problems, PANDA), [0], 25, viewpoints=plain)
    assert shard["conditions"].shape == (25, 788)
    save_tensors("examples-0-0000-25.safetensors", "dataset", 1, {"robots": ["panda"]}, shard)
    prior, _ = general.train_general(
        runs.TrainingRun(tmp_path, 30, 10, 0, local_pool(1), lambda *_: None), [PANDA]
    )
    assert prior.viewpoints == plain
    with pytest.raises(InvalidInput, match="was made for other joints"):
        dataset.expert_dataset([PANDA], 30, tmp_path, 0, local_pool(1), lambda *_: None)


def test_a_general_fit_of_version_0_1_goes_on_to_its_last_step_however_long_it_has_taken(
    tmp_path, monkeypatch
):
    def killed(share, _):
        if share > 0.5:
            raise KeyboardInterrupt

    plain = Viewpoints.plain(7, np.linalg.norm(PANDA.origins[2:, :3, 3], axis=1).sum())
    shard = expert_examples(PANDA, partial(random_problems, PANDA), [0], 25, viewpoints=plain)
    save_tensors("examples-0-0000-25.safetensors", "dataset", 1, {"robots": ["panda"]}, shard)
    path, shares = tmp_path / "checkpoint-0-25-16.safetensors", []
    monkeypatch.setattr(loop, "_SAVE_EVERY", 4)
    with pytest.raises(KeyboardInterrupt):
        prior_fitting.fit_prior([PANDA], shard, 16, path, 0, killed, viewpoints=plain)
    notes, arrays = load_tensors(path, "checkpoint", 3)
    save_tensors(path, "checkpoint", 2, notes | {"version": 2, "seconds": 3600}, arrays)
    run = runs.TrainingRun(tmp_path, 25, 16, 0, local_pool(1), lambda _, share, __: shares.append(share))
    general.train_general(run, [PANDA], 1200)
    assert shares[1:] == [step / 16 for step in range(9, 17)]

    save_tensors(path, "checkpoint", 3, notes, arrays | {"out.bias": arrays["out.bias"][1:]})
    with pytest.raises(MalformedFile, match="damaged checkpoint"):
        general.train_general(run, [PANDA])
    save_tensors(
        "examples-0-0000-25.safetensors", "dataset", 1, {"robots": ["panda"]}, {"paths": shard["paths"]}
    )
    with pytest.raises(MalformedFile, match="damaged dataset"):
        general.train_general(run, [PANDA])


def test_viewpoints_follow_the_description():
    pair, slider = Viewpoints.of(two_arms.torso()), Viewpoints.of(gantry())
    assert [limb.joints for limb in pair.limbs] == [(0, 1, *range(2, 8)), (0, 1, *range(8, 14))]
    assert [limb.shoulder for limb in pair.limbs] == [3, 9]
    assert (pair.centred, slider.centred, Viewpoints.of(PANDA).centred) == (False, True, True)
    assert (pair.units[0], slider.units[1]) == pytest.approx((0.6 / 4, 0.5 / 4))
    # The last link is a box along its joint's axis, from 0.01 to 0.05 m, and the tool's x runs along it.
    np.testing.assert_allclose(pair.limbs[0].hand, (0, 0, 0.03), atol=0.004)
    approach = stance_of(two_arms.torso()).grips[0].matrix()[:3, 2]
    np.testing.assert_allclose(approach, (1, 0, 0), atol=1e-9)


@pytest.mark.parametrize("edit", [{"shoulder": 99}, {"joints": [0] * 8}, {"hand": [0, 0]}, {"rise": "x"}])
def test_damaged_viewpoints_never_reach_a_kernel(edit):
    untrained(two_arms.torso()).save("prior")
    notes, arrays = load_tensors("prior", "prior", 2)
    notes["viewpoints"]["limbs"][0] |= edit
    save_tensors("prior", "prior", 2, notes, arrays)
    with pytest.raises(MalformedFile, match="is a damaged prior"):
        Prior.load("prior")


def test_the_conditions_show_a_load_in_free_space():
    views, start, goal = Viewpoints.of(PANDA), np.array(LEFT), np.array(RIGHT)
    bare, loaded = (
        limb_conditions(views, 0, cell_of(PANDA, start, held=held).space, start, goal)
        for held in ([], [in_hand(PANDA, Box((0.8, 0.02, 0.02)))])
    )
    extents = slice(first := condition_count(dataclasses.replace(views, detailed=False)), first + 16)
    assert bare[extents].max() / 4 < 0.25
    assert 0.38 < loaded[extents].max() / 4 < 0.48


def test_each_arm_of_a_pair_is_sampled_into_its_own_tighter_end_and_an_idle_one_stands():
    robot, start = two_arms.torso(), np.array(two_arms.READY)
    goal = start + 0.9 * (np.eye(14)[2] - np.eye(14)[8])
    tips = [robot.link_pose(f"{side}_tool", q, ())[:3, 3] for side, q in (("left", start), ("right", goal))]
    cell = cell_of(robot, start, *(Box((0.05, 0.05, 0.05), Pose(tip - (0, 0, 0.08))) for tip in tips))
    there, back = guess(untrained(robot), cell, start, goal), guess(untrained(robot), cell, goal, start)
    assert abs(there - straight_path(start, goal, 16)).max(axis=0).min() > 1e-3
    np.testing.assert_allclose(there, back[::-1], atol=1e-5)
    left, right = (seen[0] for _, seen in examples_of(Viewpoints.of(robot), cell.space, there))
    assert (left[2], right[2]) == (goal[2], start[8])
    joints = cell.space.arm.joints.copy()
    joints["idle"][8:], goal[8:] = True, start[8:]
    assert (guess(untrained(robot), cell.with_limits(joints), start, goal)[:, 8:] == start[8:]).all()


def test_generated_ends_of_a_pair_are_free_and_move_both_arms():
    robot, random, found = two_arms.torso(), np.random.default_rng(0), []
    while len(found) < 3:
        found += [problem for problem in whole_problems(robot, random, 4) if not problem[0].held]
    for cell, start, goal in found:
        problem = oracle.Problem(two_arms.torso_oracle(), cell.scene, Request(start, JointGoal(goal)))
        assert min(problem.gap(start), problem.gap(goal)) > -0.01  # The spheres only approximate it.
    assert np.max([abs(goal - start) for _, start, goal in found], axis=0).min() > 0


def test_the_expert_keeps_several_routes_round_a_post():
    start, goal = (np.array([angle, 0.0, 0, -1.6, 0, 1.6, 0.785]) for angle in (-1.5, 1.5))
    tool = PANDA.link_pose(PANDA.tool_link, (start + goal) / 2, (0.04, 0.04))[:3, 3]
    cell = cell_of(PANDA, start, Cylinder(0.03, 2.0, Pose((tool[0] - 0.35, 0, 0.5))))
    found = [RouteFinder(None, np.random.default_rng(seed)).routes(cell, start, goal) for seed in range(6)]
    assert not any(easy for _, easy in found)
    assert max(len(paths) for paths, _ in found) > 1
    for paths, _ in found:
        durations = [Refiner(cell, start, goal, Clock()).refine(path.copy()).duration for path in paths]
        assert max(durations) < 1.1 * min(durations)


def test_the_command_trains_a_pair_and_compares_it_with_no_prior(capsys, tmp_path):
    (tmp_path / "torso.urdf").write_text(two_arms.urdf())
    (tmp_path / "torso.srdf").write_text(two_arms.srdf())
    (tmp_path / "joint_limits.yaml").write_text(yaml.safe_dump(two_arms.limits()))
    options = "--robot", "torso.urdf", "--group", "all", "--examples", 100, "--steps", 20, "--jobs", 1
    code, out, _ = stride(capsys, "train", *options, "--minutes", 1000)
    assert code == 0
    assert all(f"\n{row} " in out for row in ("trained", "none"))
    assert (tmp_path / "prior.safetensors.work/draft-0.safetensors").exists()
    start = np.array(two_arms.READY)
    goal = start + 0.9 * (np.eye(14)[2] - np.eye(14)[8])
    tip = two_arms.torso().link_pose("left_tool", (start + goal) / 2, ())[:3, 3]
    scene, request = (
        Scene([Obstacle("block", Box((0.04,) * 3, Pose(tip)))]),
        Request(start, JointGoal(goal), timeout=60),
    )
    result = Planner(two_arms.torso(), "prior.safetensors", False, warm_for=()).plan(scene, request)
    assert result.source == "diffusion"
    assert oracle.Problem(two_arms.torso_oracle(), scene, request).faults(result.trajectory) == []
