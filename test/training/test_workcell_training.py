"""`stride train WORKCELL`: its examples, its regions, its workers, and going on after a kill."""

import numpy as np
import oracle
import pytest
import torch
from distributed import LocalCluster
from gantry import gantry
from matplotlib.image import imread
from trials import SWING, plan, planner, stride, tool_pose

from stride_ros import Box, Obstacle, Planner, Pose, Robot, Scene
from stride_ros.diffusion.prior import find_prior
from stride_ros.errors import InvalidInput, MalformedFile, Unsupported
from stride_ros.locations import DATA
from stride_ros.planning.bulk.pools import cluster_pool, local_pool
from stride_ros.training import dataset, evaluation, frame_fitting, prior_fitting, runs
from stride_ros.training.expert import expert_examples
from stride_ros.training.regions import Region, load_regions
from stride_ros.training.workcell import TrainingCell
from stride_ros.training.workcell_checks import check_workcell

PANDA, BOUND = Robot.load("panda"), 2.8973
SCENE, REGIONS = (DATA / f"examples/drawer_shelf/{name}.yaml" for name in ("scene", "regions"))
DRAWER = TrainingCell(PANDA, Scene.load(SCENE), load_regions(REGIONS))
SPHERES = Scene.load(DATA / "examples/panda_spheres/scene.yaml")


@pytest.fixture(autouse=True)
def _small_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for module, name, value in (
        (dataset, "_SHARD", 50),
        (frame_fitting, "_STEPS", 3),
        (evaluation, "_MOST", 20),
    ):
        monkeypatch.setattr(module, name, value)
    for module in prior_fitting, runs:
        monkeypatch.setattr(module, "BATCH", 50)


def quiet(*_):
    pass


def test_negative_branches_come_as_often_as_a_turned_cell_needs_them():
    def first_joints(negatives):
        workcell, random = (
            TrainingCell(PANDA, Scene(), negatives=negatives, randomised=False),
            np.random.default_rng(0),
        )
        return np.array([(a[0], b[0]) for _ in range(300) for _, a, b in workcell.problems(random)])

    both = first_joints(True)
    assert abs(both.mean(axis=1)).max() <= np.pi
    assert abs(np.diff(both)).max() <= 2 * BOUND
    # For uniform ends the travel is 2/3 of the bound on average, and has to miss an arc of 2 (pi - bound).
    assert (abs(both).max(axis=1) > BOUND).mean() == pytest.approx(1 - 2 * BOUND / 3 / np.pi, abs=0.03)
    assert abs(first_joints(False)).max() <= BOUND


@pytest.mark.parametrize("robot", ["panda", "fr3"])
def test_the_expert_crosses_the_dead_arc(robot):
    workcell = TrainingCell(Robot.load(robot), SPHERES, randomised=False)
    assert abs(expert_examples(workcell.robot, workcell.problems, [0], 60)["paths"][..., 0]).max() > np.pi


def test_ends_lie_in_the_regions_of_the_turned_cell():
    region = Region("over the bench", Box((0.1, 0.1, 0.1), Pose((0.4, 0, 0.5))), (1, 0, 0))
    workcell = TrainingCell(PANDA, DRAWER.scene, [region]).turned(np.pi / 2)
    ends = workcell.ends(workcell.cell, np.random.default_rng(0))[:-2]
    poses, problem = [tool_pose(q) for q in ends], oracle.Problem(oracle.panda(), workcell.scene, SWING)
    np.testing.assert_allclose([pose.translation - (0, 0.4, 0.5) for pose in poses], 0, atol=0.051)
    assert np.median([pose.rotation[1, 2] for pose in poses]) > 0.8
    assert min(map(problem.gap, ends)) > 0


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("regions: []", "lists no regions"),
        ("regions: [{id: a, position: [0, 0, 1]}]", r"regions\[0\] \('a'\): needs its size"),
        ("regions: [{id: a, position: [0, 0, 1], size: [1, -1, 1]}]", "must be positive"),
        ("regions: [{id: a, position: [0, 0, 1], size: [1, 1, 1], aproach: 1}]", "did you mean 'approach'"),
        ("regions: [{id: a, position: [0, 0, 1], size: [1, 1, 1], approach: [0, 0, 0]}]", "longer than zero"),
    ],
)
def test_bad_regions_are_refused(tmp_path, text, error):
    (tmp_path / "regions.yaml").write_text(text)
    with pytest.raises(MalformedFile, match=error):
        load_regions("regions.yaml")


def test_a_cell_that_cannot_be_learned_is_refused_with_the_reason():
    with pytest.raises(InvalidInput, match="has nothing within"):
        check_workcell(TrainingCell(PANDA, Scene()))
    with pytest.raises(InvalidInput, match=r"no room.*panda_link0 touches floor"):
        check_workcell(TrainingCell(PANDA, Scene([Obstacle("floor", Box((2, 2, 0.02)))])))
    with pytest.raises(InvalidInput, match="cannot reach the region 'far'"):
        check_workcell(TrainingCell(PANDA, SPHERES, [Region("far", Box((1, 1, 1), Pose((400, 0, 0))))]))
    with pytest.raises(Unsupported, match="turns about the base's z axis"):
        check_workcell(TrainingCell(gantry(), SPHERES))


@pytest.mark.parametrize(
    "arguments",
    [["--regions", REGIONS], [SCENE, "--minutes", "0"], [SCENE, "--robot", "panda", "--robot", "fr3"]],
)
def test_mistaken_arguments(capsys, arguments):
    assert stride(capsys, "train", *arguments)[0] == 2


def test_the_command_goes_on_after_a_kill_and_not_with_an_edited_cell(capsys, monkeypatch, tmp_path):
    command, made = ["train", SCENE, "--examples", 100, "--jobs", 1], []

    def killed_once(robot, problems, seed, *rest):
        made.append(seed[1])
        if len(made) == 2:
            raise KeyboardInterrupt
        return expert_examples(robot, problems, seed, *rest)

    monkeypatch.setattr(dataset, "expert_examples", killed_once)
    assert stride(capsys, *command, "--regions", REGIONS)[0] != 0
    code, out, _ = stride(capsys, *command, "--regions", REGIONS)
    assert (code, made) == (0, [0, 1, 1])
    assert all(f"\n{row} " in out for row in ("workcell", "general", "frame"))
    assert imread("prior.loss.png").std() > 0
    found = Planner(prior=tmp_path / "prior.safetensors").locate(DRAWER.turned(2.0).scene)
    assert (found.status, found.angle) == ("found", pytest.approx(2.0, abs=0.02))
    assert stride(capsys, *command)[0] == 0
    assert made == [0, 1, 1, 0, 1]


def test_a_symmetric_cloud_with_no_time_still_gives_a_prior_and_says_so(capsys, tmp_path):
    random = np.random.default_rng(0)
    angles, heights = random.uniform(0, 2 * np.pi, 20_000), random.uniform(0, 0.15, 20_000)
    ring = np.column_stack([0.8 * np.cos(angles), 0.8 * np.sin(angles), heights])
    header = "ply\nformat ascii 1.0\nelement vertex 20000\n" + "".join(f"property float {a}\n" for a in "xyz")
    np.savetxt("ring.ply", ring, "%.4f", header=header + "end_header", comments="")
    code, out, _ = stride(capsys, "train", "ring.ply", "--minutes", 1e-6, "--jobs", 1)
    assert code == 0
    assert "The frame is seldom found" in out
    assert len([*tmp_path.glob("*.work/*/examples-*")]) == 1
    own = Planner(prior="prior.safetensors")
    result = own.plan(Scene.load("ring.ply"), SWING)
    assert (result.frame.status, result.prior) == ("symmetric", "general")
    # One step at a small rate has left the general prior's weights all but as they were.
    for name, weight in planner().prior.weights.items():
        np.testing.assert_allclose(own.prior.weights[name][: len(weight)], weight, atol=0.02)


def test_a_general_prior_is_trained_without_a_workcell(capsys):
    assert stride(capsys, "train", "--examples", 100, "--steps", 10, "--jobs", 1, "--out", "mine")[0] == 0
    assert not find_prior("mine", Robot.load("fr3")).frame
    plan(SWING, using=Planner(prior="mine"))


def test_a_cluster_makes_the_same_examples_as_this_machine(tmp_path):
    def made(pool, name):
        (tmp_path / name).mkdir()
        return dataset.expert_dataset([PANDA], 100, tmp_path / name, 0, pool, quiet, DRAWER.problems)["paths"]

    settings = {
        "host": "127.0.0.1",
        "protocol": "tcp",
        "dashboard_address": "127.0.0.1:0",
        "processes": False,
    }
    with LocalCluster(n_workers=0, threads_per_worker=1, **settings) as cluster:
        with pytest.raises(InvalidInput, match="has no workers"), cluster_pool(cluster.scheduler_address):
            pass
        cluster.scale(1)
        cluster.wait_for_workers(1)
        with cluster_pool(cluster.scheduler_address) as pool:
            np.testing.assert_array_equal(made(pool, "cluster"), made(local_pool(1), "here"))
        assert [worker.state.executed_count for worker in cluster.workers.values()] == [2]
