"""The reproduction of StRiDE's table: its diffusions, its statistics, and a tiny run."""

import json

import numpy as np
import pytest
import torch

from stride_ros.bench import intervals
from stride_ros.bench.spheres import display, models
from stride_ros.bench.spheres.evaluation import costs
from stride_ros.cli.main import main
from stride_ros.robot.robot import Robot
from stride_ros.trajectory.splines import straight_path

READY = np.array([0, -0.785, 0, -2.356, 0, 1.571, 0.785])


def line(first, last):
    return straight_path(np.array([first, *READY[1:]]), np.array([last, 0.3, 1, -1, 2, 3.6, -2]), 16)


def perfect(kind, path):
    """A model whose denoiser knows the one path that there is."""
    model = kind(Robot.load("panda"))
    clean = model.states(path[None])

    def predict_noise(noisy, step):
        return torch.from_numpy(
            model.wrapped(noisy.numpy() - models.SIGNAL[step[0]] * clean) / models.NOISE[step[0]]
        )

    model.predict_noise = predict_noise
    return model


def test_the_posterior_keeps_the_forward_marginals():
    signal, noise = models.SIGNAL, models.NOISE
    assert models.FROM_CLEAN + models.FROM_NOISY * signal == pytest.approx([1, *signal[:-1]])
    assert np.hypot(models.FROM_NOISY * noise, models.POSTERIOR_STD) == pytest.approx([0, *noise[:-1]])


@pytest.mark.parametrize(
    ("kind", "ends"), [(models.EuclideanDiffusion, (-2, 1)), (models.WrappedDiffusion, (2, 4.1))]
)
def test_a_perfect_denoiser_gives_its_path_back(kind, ends):
    path = line(*ends)
    path[2:-2, 1] += 0.3
    samples = perfect(kind, path).sample(line(*ends), 4, 0, None, np.random.default_rng(0))
    assert np.array(samples) == pytest.approx(np.array([path] * 4), abs=1e-4)


def test_the_other_way_round_the_first_joint_is_discarded():
    model = perfect(models.WrappedDiffusion, line(2, 4.1 - 2 * np.pi))
    assert model.sample(line(2, 4.1), 4, 0, None, np.random.default_rng(0)) == []


def test_the_path_cost_of_a_line_is_its_length():
    path = line(-1, 1)
    assert costs(path)[1] == pytest.approx(np.linalg.norm(path[-1] - path[0]))


def test_intervals_cover_the_truth():
    assert intervals.proportion(np.arange(100) < 97) == pytest.approx([0.97, 0.9155, 0.9897], abs=1e-4)
    random, covered = np.random.default_rng(0), []
    for _ in range(400):
        luck = random.random(100)
        gain, mean = intervals.paired_difference(luck < 0.9, luck < 0.7), intervals.mean(luck)
        covered.append([gain[1] < 0.2 < gain[2], mean[1] < 0.5 < mean[2]])
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.03)


def test_a_tiny_run_and_its_repeat(capsys, tmp_path, monkeypatch):
    for module in "evaluation", "display":
        monkeypatch.setattr(f"stride_ros.bench.spheres.{module}.STEPS", (0, 10, 60))
    for module in "evaluation", "display", "suite":
        monkeypatch.setattr(
            f"stride_ros.bench.spheres.{module}.BUDGETS", ("0", "10", "60", "60 + refinement")
        )

    def run():
        with pytest.raises(SystemExit, match="0"):
            main(
                [
                    "bench",
                    "spheres",
                    "--work",
                    str(tmp_path),
                    *["--queries", "2", "--examples", "20", "--steps", "2", "--json"],
                ]
            )
        return capsys.readouterr()

    first, second = run(), run()
    assert "making" in first.err
    assert "making" not in second.err
    report, again = json.loads(first.out), json.loads(second.out)
    rows = report["budgets"]["60 + refinement"]["turned"]
    assert len(rows) == 8
    assert rows["StRiDE"]["success"][0] == rows["RRT-Connect"]["success"][0] == 1
    assert rows["StRiDE"]["best"] == again["budgets"]["60 + refinement"]["turned"]["StRiDE"]["best"]
    assert rows["StRiDE"]["path"][0] > 1.83
    assert (report["planner_from_cloud"]["success"][0], report["planner_from_cloud"]["unsafe"]) == (1, 0)
    assert display.table(report).count("RRT-Connect") == 8
    assert (tmp_path / "success.png").read_bytes().startswith(b"\x89PNG")


def test_a_work_folder_that_cannot_be_made(capsys, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit, match="1"):
        main(["bench", "spheres", "--work", str(tmp_path / "file")])
    assert "cannot be made" in capsys.readouterr().err
