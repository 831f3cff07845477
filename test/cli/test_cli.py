"""`stride plan`, and its picture."""

import json
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import oracle
import pytest
from matplotlib.image import imread
from random_problems import ring
from scipy import ndimage
from trials import READY, SHELF, planner, stride

from stride_ros import (
    Box,
    Cone,
    Cylinder,
    JointGoal,
    Obstacle,
    Plane,
    Pose,
    Request,
    Scene,
    Sphere,
    Trajectory,
)
from stride_ros.cli.main import main
from stride_ros.plotting.figure import motion_figure
from stride_ros.plotting.raster import Body, render
from stride_ros.plotting.surfaces import hull_mesh, shape_triangles
from stride_ros.robot.hulls import box_hull


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_plan_writes_a_safe_trajectory_and_a_picture(capsys):
    code, out, _ = stride(capsys, "plan", *SHELF, "--out", "[bold]t.json", "--plot", "$x^$.PNG")
    assert code == 0
    assert "source: " in out and "[bold]t.json" in out and "$x^$.PNG" in out
    problem = oracle.Problem(oracle.panda(), Scene.load(SHELF[0]), Request.load(SHELF[1]))
    assert problem.faults(Trajectory.load("[bold]t.json")) == []
    assert imread("$x^$.PNG").std() > 0.05
    assert len(list(Path().iterdir())) == 2


def test_the_options_reach_the_planner(capsys):
    assert (
        stride(capsys, "plan", *SHELF, "--out=t.json", "--prior=none", "--seed=3", "--clearance=0.01")[0] == 0
    )
    expected = planner(prior=None, clearance=0.01).plan(Scene.load(SHELF[0]), Request.load(SHELF[1]), 3)
    assert json.loads(Path("t.json").read_text()) == expected.trajectory.to_message()


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ([*SHELF, "--prior=none", "--no-fallback"], "NoPathFound: "),
        ([*SHELF, "--robot=fr3"], "UnknownName: no joint 'panda_joint1'"),
        ([*SHELF, "--robot=[/red]"], "[/red]: cannot be read"),
        ([*SHELF, "--clearance=5"], "clearance must be between"),
        (["missing\n.yaml", SHELF[1]], "missing .yaml"),
        (SHELF[::-1], "MalformedFile: "),
    ],
)
def test_a_refusal_is_one_line_and_touches_no_file(capsys, arguments, text):
    Path("t.json").write_text("old")
    code, out, error = stride(capsys, "plan", *arguments, "--out=t.json", "--plot=t.png")
    assert (code, out, error.count("\n")) == (1, "", 1)
    assert text in error
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("t.json", "old")]


@pytest.mark.parametrize(("out", "plot"), [("t.json", "t.doc"), ("t.json", "t"), ("t.png", "./t.png")])
def test_a_wrong_picture_name_is_refused_before_planning(capsys, out, plot):
    code, _, error = stride(capsys, "plan", *SHELF, "--out", out, "--plot", plot)
    assert code == 2 and "--plot" in error
    assert not list(Path().iterdir())


@pytest.mark.parametrize("out", ["scene2.yaml", "./scene{rank}.yaml"])
def test_an_input_is_never_written_over(capsys, out):
    Path("scene2.yaml").write_bytes(before := Path(SHELF[0]).read_bytes())
    code, _, error = stride(capsys, "plan", "scene2.yaml", SHELF[1], "--best=2", "--out", out)
    assert code == 2 and "names an input" in error
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_a_picture_that_cannot_be_written_keeps_the_trajectory(capsys):
    code, _, error = stride(capsys, "plan", *SHELF, "--out=t.json", "--plot=nowhere/t.svg")
    assert code == 1 and "nowhere/t.svg: cannot be written" in error
    assert Trajectory.load("t.json").duration > 0


def test_a_process_pipes_pure_json_and_imports_nothing_heavy():
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "stride_ros.cli.main",
        "plan",
        *SHELF,
        "--out=/dev/stdout",
    ]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True)
    assert Trajectory.from_message(json.loads(done.stdout)).duration > 0
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported and not imported & {"matplotlib", "torch"}


def test_every_shape_shows_about_an_arm_that_stands_still():
    at = [Pose((0.5 * np.cos(angle), 0.5 * np.sin(angle), 0.1)) for angle in range(5)]
    shapes = Box((0.2, 0, 0.2), at[0]), Sphere(0.1, at[1]), Cylinder(0.1, 0.1, at[2]), Cone(0.1, 0.2, at[3])
    scene = Scene([Obstacle("$^$", [*shapes, ring(0.1, 0.02, at[4]), Plane(Pose((50, 0, -0.1)))])])
    request = Request(READY, JointGoal(READY))
    figure = motion_figure(planner().robot, scene, request, planner().plan(scene, request))
    red, green, blue = np.moveaxis(figure.axes[0].images[0].get_array(), -1, 0)
    assert ndimage.label(ndimage.binary_opening(green > np.maximum(red, blue) + 0.05, iterations=3))[1] >= 5
    assert (red > blue + 0.03).mean() > 0.1  # The plane, although its origin is far away.


def test_depth_decides_pixel_by_pixel():
    slab = shape_triangles(hull_mesh([box_hull((16, 16, 0.1))])) + np.array([10, 10, 0])
    leaning = slab + (slab[..., :1] - 10) * np.array([0, 0, 1])
    bodies = [Body(slab, (1, 0, 0)), Body(leaning, (0, 0, 1), opacity=0.5)]
    for order in bodies, bodies[::-1]:
        picture = render(order, np.eye(4), 20, 20)
        assert (picture[10, 5] > 0.2).tolist() == [True, False, True]
        assert (picture[10, 15] > 0.2).tolist() == [True, False, False]


def test_the_command_loads_no_task_module_and_no_mesh_library_until_it_needs_one():
    code = "import sys, stride_ros.cli.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [name for name in loaded if name.startswith("stride_ros.tasks.")] == ["stride_ros.tasks.defaults"]
    assert "trimesh" not in loaded


def test_the_version_is_the_installed_packages(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"stride {metadata.version('stride-ros')}\n"
