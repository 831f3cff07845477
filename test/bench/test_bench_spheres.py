"""The reproduction of StRiDE's table: its diffusions, its statistics, and a tiny run."""

import json

import numpy as np
import pytest

from stride_ros.bench import intervals
from stride_ros.bench.spheres import display, models
from stride_ros.bench.spheres.denoiser import _centres_and_jacobians
from stride_ros.bench.spheres.evaluation import costs
from stride_ros.cli.main import main
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene
from stride_ros.training.workcell import TrainingCell
from stride_ros.trajectory.splines import straight_path

READY = np.array([0, -0.785, 0, -2.356, 0, 1.571, 0.785])


def line(first, last):
    return straight_path(np.array([first, *READY[1:]]), np.array([last, 0.3, 1, -1, 2, 3.6, -2]), 16)


@pytest.fixture(scope="module")
def arm():
    return TrainingCell(Robot.load("panda"), Scene()).cell.space.arm


def bent(lines, random):
    """Each line with a Gaussian arch in every joint."""
    arch = np.sin(np.linspace(0, np.pi, 14))[[0, *range(14), 0], None]
    return np.array(lines) + arch * random.normal(0, 0.2, (len(lines), 1, 7))


def test_the_posterior_keeps_the_forward_marginals():
    signal, noise = models.SIGNAL, models.NOISE
    assert models.FROM_CLEAN + models.FROM_NOISY * signal == pytest.approx([1, *signal[:-1]])
    assert np.hypot(models.FROM_NOISY * noise, models.POSTERIOR_STD) == pytest.approx([0, *noise[:-1]])


@pytest.mark.parametrize(
    ("kind", "ends"), [(models.EuclideanDiffusion, (-2, 1)), (models.WrappedDiffusion, (2, 4.1))]
)
def test_a_model_of_gaussian_bends_samples_them(arm, kind, ends):
    """The untrained U-Net adds nothing to the Wiener filters, which are the exact denoiser here."""
    model, random = kind(arm).eval(), np.random.default_rng(0)
    model.denoiser.grid.data.zero_()
    model.temperature = 1.0
    model.fit_statistics(bent([line(*ends)] * 2000, random))
    bends = np.array(model.sample(line(*ends), 100, 0, None, random)) - line(*ends)
    assert len(bends) == 100
    assert np.all(bends[:, [0, 1, -2, -1]] == 0)
    assert bends[:, 7].std() == pytest.approx(0.2, rel=0.25)
    assert abs(bends[:, 7].mean()) < 0.03
    sizes = np.linalg.svd(bends[..., 1:].swapaxes(1, 2).reshape(-1, 16), compute_uv=False)
    assert sizes[1] < 0.01 * sizes[0]


def test_the_other_way_round_the_first_joint_is_discarded(arm):
    model, random = models.WrappedDiffusion(arm).eval(), np.random.default_rng(0)
    through, round_about = line(2, 4.1), line(2, 4.1 - 2 * np.pi)
    model.fit_statistics(bent([round_about] * 10, random))
    assert model.sample(through, 4, 0, None, random) == []
    model.fit_statistics(bent([round_about, *[through] * 3] * 10, random))
    assert [model.feasible_share(each) for each in (through, round_about)] == [0.75, 0.25]


def test_the_links_jacobians_match_finite_differences(arm):
    q, step = np.tile(line(-1, 1)[8], (16, 1)), 1e-2
    q[1:8] += step * np.eye(7)
    q[8:15] -= step * np.eye(7)
    found = _centres_and_jacobians(arm.joints, arm.bodies, q).reshape(8, -1, 16)
    assert found[1:, :, 0] == pytest.approx((found[0, :, 1:8] - found[0, :, 8:15]).T / (2 * step), abs=1e-3)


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
