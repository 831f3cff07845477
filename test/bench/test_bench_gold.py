"""The gold-picking benchmark, in a maze of its own."""

import json

import numpy as np
import pytest
from trials import stride

from stride_ros import JointGoal, PassThrough, Planner, Request
from stride_ros.bench.gold.aggregation import heaviest_branch
from stride_ros.bench.gold.mazes import CELL, read_mazes
from stride_ros.bench.gold.suite import score
from stride_ros.errors import MalformedFile

ROWS = ["#######", "#OOOOO#", "#O###O#", "#O#O#O#", "#O#OOO#", "#G#####", "#######"]


def written(folder, rows=ROWS, gold=((3, 3), (1, 3)), **changes):
    places = {"maze2d-spiral": gold, "multi2d-spiral": gold}
    tasks = {"radius": 0.3, "max_steps": {"spiral": 900}, "positions": places} | changes
    (path := folder / "mazes.json").write_text(json.dumps({"mazes": {"spiral": rows}, "gold": tasks}))
    return path


def test_the_point_goes_round_the_walls_to_the_gold_within_its_limits(tmp_path):
    (maze,), gold = read_mazes(written(tmp_path)), np.array([3, 3])
    planner = Planner(maze.robot, None, warm_for=())
    request = Request((CELL, CELL), JointGoal((5 * CELL, CELL)), timeout=120)
    motion = planner.plan(maze.scene, request, objective=PassThrough((*CELL * gold, 0))).trajectory
    places = motion.sample(np.arange(0, motion.duration, 0.001)) / CELL
    # In D4RL, a wall's centre is at its cell plus 1, and the ball, of radius 0.1, at its joints plus 1.2.
    walls = np.array(
        [(r + 1, c + 1) for r, row in enumerate(ROWS) for c, cell in enumerate(row) if cell == "#"]
    )
    assert np.linalg.norm(np.maximum(abs(places[:, None] + 1.2 - walls) - 0.5, 0), axis=2).min() > 0.1
    assert abs(np.diff(places, axis=0)).max() <= 5e-3 * 1.001
    assert abs(np.diff(places, 2, axis=0)).max() <= 22.5e-6 * 1.001
    nearest = np.linalg.norm(places - gold, axis=1).min()
    assert nearest < 0.06
    assert score(maze, gold, motion) == pytest.approx(100 * (1 - nearest / 0.3), abs=3)
    assert score(maze, gold, planner.plan(maze.scene, request).trajectory) == 0
    assert score(read_mazes(written(tmp_path, max_steps={"spiral": 100}))[0], gold, motion) == 0


def test_the_vote_follows_the_majority_at_each_fork():
    root, left, right, up, down = np.array([(1, 1), (1, 0), (0, 1), (1, 2), (2, 1)], float)
    states = np.array([(root, right, up), (root, left, up), (root, 1.2 * left, down), (root, left, down)])
    assert np.allclose(heaviest_branch(states), [root, 3.2 / 3 * left, down])


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ({"rows": ["###", "#G"]}, "equally long"),
        ({"rows": ["#O#"]}, "one G"),
        ({"rows": ["G" + "O" * 40]}, "limit of 32"),
        ({"gold": [(0, 0)]}, "not in a free cell"),
        ({"gold": [3, 3]}, "pairs of a row and a column"),
        ({"positions": {}}, "gold.positions.maze2d-spiral is missing"),
        ({"radius": 0}, "gold.radius"),
    ],
)
def test_a_faulty_file_is_named(tmp_path, changes, text):
    with pytest.raises(MalformedFile, match=text):
        read_mazes(written(tmp_path, **changes))


def test_the_benchmark_trains_a_prior_and_reports_every_method(capsys, tmp_path):
    options = "--work", tmp_path, "--seeds", 1, "--examples", 100, "--steps", 5, "--json"
    code, out, _ = stride(capsys, "bench", "gold", written(tmp_path), *options)
    report = json.loads(out)
    assert not code and report["episodes"] == 4 and (tmp_path / "routes.png").stat().st_size
    assert {"Diffuser", "TAT", "MCSS", "TDP", "TDP, guided between steps"} < report["methods"].keys()
    assert report["methods"]["detours without a prior"]["single"][0] > 80
