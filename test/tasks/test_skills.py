"""Skills, learned from demonstrations whose right answer is known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.random import default_rng

from stride_ros import Learning, Skill
from stride_ros.errors import InvalidInput, MalformedFile
from stride_ros.formats.files.tensors import load_tensors, save_tensors
from stride_ros.tasks.flow import Model
from stride_ros.tasks.skill.episodes import Episodes
from stride_ros.training.skill_fitting import fit_skill

SMALL = Learning(chunk=2, horizon=2, codes=8, width=32, layers=2, steps=300, batch=64)
UNITS = np.array([1000, 0.001])  # The two axes have very different ones.
VARIANTS = "mask", "uniform", "cloning", "regression"


def arcs():
    """From (0, 0) to (1, 0) round a post at (0.5, 0): in 3 of 4 to its left. A third number never varies."""
    along, rng = np.linspace(0, 1, 13), default_rng(0)
    heights = np.resize([1, 1, 1, -1], 40) * rng.uniform(0.28, 0.32, 40)
    paths = [np.column_stack([along, height * np.sin(np.pi * along)]) * UNITS for height in heights]
    return [np.column_stack([path[:-1], np.full(12, 0.1)]) for path in paths], [path[1:] for path in paths]


@cache
def learned(variant):
    return fit_skill(*arcs(), learning=replace(SMALL, variant=variant))


def walked(skill, count):
    at, rng, path = np.zeros((count, 2)), default_rng(1), []
    for _ in range(6):
        path += list(skill.plan(np.column_stack([at, np.full(count, 0.1)]), rng, 1.0)[:, :2].swapaxes(0, 1))
        at = path[-1]
    return np.stack(path, axis=1) / UNITS


@pytest.mark.parametrize("variant", VARIANTS[:3])
def test_both_ways_are_taken_as_often_as_shown_and_not_their_average(variant):
    paths = walked(learned(variant), 200)
    assert np.mean(paths[:, 5, 1] > 0) == pytest.approx(0.75, abs=0.15)
    assert np.mean(abs(abs(paths[:, 5, 1]) - 0.3) < 0.08) > 0.8
    assert np.mean(np.linalg.norm(paths[:, -1] - (1, 0), axis=1) < 0.15) > 0.8


def test_regression_knows_one_way():
    paths = walked(learned("regression"), 20)
    assert np.ptp(paths, axis=0).max() < 1e-4
    assert paths[0, 5] == pytest.approx((0.5, 0.3), abs=0.06)


def test_the_offset_is_finer_than_the_tokens():
    seen = default_rng(0).uniform(-1, 1, (500, 1))
    learning = replace(SMALL, chunk=1, horizon=1, codes=2, noise=0)
    skill, trial = fit_skill(seen, seen**2, [500], learning=learning), np.linspace(-0.9, 0.9, 50)[:, None]
    assert abs(skill.plan(trial, default_rng(0))[:, 0] - trial**2).mean() < 0.03  # Two codes alone give 0.12.


def test_no_observation_gives_an_action_beyond_those_shown():
    plans, shown = learned("mask").plan(default_rng(0).normal(size=(50, 3)) * 1e9, default_rng(0)), arcs()[1]
    assert (plans >= np.min(shown, axis=(0, 1))).all() and (plans <= np.max(shown, axis=(0, 1))).all()


def test_a_number_that_never_varied_is_ignored():
    one, other = (learned("mask").plan((500, 3e-4, third), default_rng(0)) for third in (0.1, 7))
    assert one.shape == (4, 2) and (one == other).all()


def test_a_plan_never_runs_on_into_the_next_episode():
    episodes = Episodes.of([[[0], [1], [2]], [[3], [4]]], [[[0]] * 3, [[0]] * 2])
    assert episodes.rows_ahead(3).tolist() == [[0, 1, 2], [1, 2, 2], [2, 2, 2], [3, 4, 4], [4, 4, 4]]


def test_the_least_of_demonstrations_is_learned():
    skill = fit_skill([[[1, 2]]], [[[3]]], learning=replace(SMALL, steps=2))
    assert (skill.plan((1, 2), default_rng(0)) == 3).all()


@pytest.mark.parametrize("variant", ["mask", "regression"])
def test_a_saved_skill_plans_the_same(tmp_path, variant):
    learned(variant).save(tmp_path / "skill")
    assert (walked(Skill.load(tmp_path / "skill"), 5) == walked(learned(variant), 5)).all()


def test_a_flow_on_real_numbers_is_saved_by_itself(tmp_path):
    (flow := learned("cloning").flow).save(tmp_path / "flow")
    contexts, plans = np.ones((1, 6)), np.array([[[[1], [2]]]])
    assert Model.load(tmp_path / "flow").energy(contexts, plans) == flow.energy(contexts, plans)


def test_cloning_s_chances_of_all_plans_add_up_to_one():
    plans = np.indices((8, 8)).reshape(2, -1).T[None, ..., None]
    assert np.exp(-learned("cloning").flow.energy(np.zeros((1, 6)), plans)).sum() == pytest.approx(
        1, abs=1e-4
    )


@pytest.mark.parametrize(
    "name", ["scaling/bounds", "flow/out.bias", "offsets/codebook", "offsets/0.up.weight"]
)
def test_a_damaged_file_is_refused(tmp_path, name):
    learned("mask").save(path := tmp_path / "skill")
    notes, arrays = load_tensors(path, "skill", 1)
    without = {key: array for key, array in arrays.items() if key != name}
    for damaged in without, without | {name: arrays[name][1:]}, without | {name: arrays[name] * np.nan}:
        save_tensors(path, "skill", 1, notes, damaged)
        with pytest.raises(MalformedFile, match="damaged skill"):
            Skill.load(path)


ROWS = np.zeros((4, 2))


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ((ROWS, ROWS), "episode_ends"),
        (([], []), "an array for each episode"),
        (([ROWS], [ROWS, ROWS]), "1 episodes have observations, and 2"),
        (([ROWS, ROWS], [ROWS, ROWS[1:]]), "episode 1 has 4 observations and 3 actions"),
        (([ROWS, ROWS[:, :1]], [ROWS, ROWS]), "as many columns"),
        (([ROWS], [ROWS[:, 0]]), "a row of numbers for each step"),
        (([ROWS], [ROWS + np.nan]), r"actions\[0\]\[0, 0\] is not finite"),
        (([np.zeros((4, 2000))], [ROWS]), "limit of 1,024"),
        *(((ROWS, ROWS, ends), "episode_ends must be") for ends in ([], [3], [2, 2, 4], [0, 4], [1.5, 4], 4)),
    ],
)
def test_wrong_demonstrations_are_named(arrays, cause):
    with pytest.raises(InvalidInput, match=cause):
        fit_skill(*arrays)


@pytest.mark.parametrize("observation", [(0, 0), (0, 0, np.nan), np.zeros((1, 1, 3)), "far"])
def test_a_wrong_observation_is_refused(observation):
    with pytest.raises(InvalidInput, match="observation"):
        learned("mask").plan(observation, default_rng(0))
