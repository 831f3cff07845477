"""The task planner, under the oracle's eye."""

import json
import runpy
import subprocess
import sys
from dataclasses import replace
from functools import cache
from itertools import count, pairwise

import numpy as np
import oracle
import pytest
from matplotlib.image import imread
from scipy.spatial import ConvexHull
from task_cell import MODEL, SHOWN, TASK, TIDY, edited, example
from trials import planner, stride

from stride_ros import Box, JointGoal, Mesh, Obstacle, Pose, Request, TaskPlanner, Trajectory
from stride_ros.bench.cycles.jobs import stops
from stride_ros.bench.tasks.problems import ProblemGenerator
from stride_ros.errors import Cancelled, DeadlineExceeded, ImpossibleGoal, InvalidInput, NoPathFound
from stride_ros.locations import DATA
from stride_ros.planning.sequences.plan import ArmMove
from stride_ros.robot.hulls import box_hull
from stride_ros.scene.editing import shapes_of, with_shapes
from stride_ros.scene.shapes import moved
from stride_ros.tasks import skill_planner
from stride_ros.tasks.goals import TaskGoal
from stride_ros.tasks.guided_search import breadth_first
from stride_ros.tasks.obstruction import ObstructionCheck
from stride_ros.tasks.preconditions import Preconditions

ARM = oracle.panda()


@cache
def tasks(**options):
    return TaskPlanner(example(), planner=planner(), **options)


@cache
def tidy():
    return tasks(fallback=False).plan(TIDY)


def tool(scene, q=None):
    q = [scene.joints[name] for name in ARM.joint_names] if q is None else q
    return ARM.link_pose(ARM.tool, np.array(q), (0.04, 0.04))


def places(scene):
    """The pose of each body's first shape, held or not."""
    poses = {item.name: oracle.se3(item.shapes[0].pose) for item in scene.obstacles}
    return poses | {item.name: tool(scene) * oracle.se3(item.shapes[0].pose) for item in scene.held}


def check(plan):
    """Every trajectory is safe, and nothing moves but what is in the hand."""
    made = [move for step in plan.steps for move in step.moves]
    assert all(one.after is other.before for one, other in pairwise(made))
    for move in made:
        before, after, held = places(move.before), places(move.after), set()
        if isinstance(move, ArmMove):
            end = [move.after.joints[name] for name in ARM.joint_names]
            assert (
                oracle.Problem(ARM, move.before, Request(None, JointGoal(end))).faults(move.trajectory) == []
            )
            held = {item.name for item in move.before.held}
        assert before.keys() == after.keys()
        assert all(before[name].isApprox(after[name], 1e-9) for name in before.keys() - held)


def texts(plan):
    return [step.text for step in plan.steps]


def test_both_cans_end_in_the_shut_drawer():
    plan = tidy()
    check(plan)
    assert (len(plan.steps), plan.source) == (8, "model")
    assert texts(plan).index("pick box from front_right") < texts(plan).index("pick can_b from back_right")
    first, last = places(example().scene), places(plan.steps[-1].after)
    assert last["drawer"].isApprox(first["drawer"], 2e-3) and not plan.steps[-1].after.held
    for can in "can_a", "can_b":
        inside = last["drawer"].actInv(last[can])
        assert (abs(inside.translation - [0, 0, 0.064]) < [0.1, 0.14, 0.002]).all()
        assert inside.rotation[2, 2] > 0.9999


def test_the_arm_stops_only_to_grasp_and_to_release():
    made = [move for step in tidy().steps for move in step.moves]
    assert [isinstance(move, ArmMove) for move in made] == [True, False] * 10 + [True]
    assert not any(stops(trajectory) for step in tidy().steps for trajectory in step.trajectories)
    assert tidy().duration < 15.8


def test_a_drawer_slides_straight_with_its_contents_in_the_hand():
    _, grasp, slide, release, _ = tidy().steps[-1].moves
    assert (grasp.object_id, sorted(grasp.riders), release.command) == ("drawer", ["can_a", "can_b"], "open")
    assert {item.name for item in slide.before.held} == {"drawer", "can_a", "can_b"}
    assert slide.before.joints["panda_finger_joint1"] == pytest.approx(0.01)
    path = slide.trajectory.sample(np.linspace(0, slide.trajectory.duration, 100))
    cabinet = oracle.se3(example().scene.frames["cabinet"])
    along = np.array([cabinet.actInv(tool(None, q).translation) for q in path])
    assert abs(along[:, 1:] - [0, 0.16]).max() < 0.001
    assert along[[0, -1], 0] == pytest.approx([0.4, 0.64], abs=0.001)


def test_the_same_seed_gives_the_same_plan():
    assert tasks().plan(TIDY).to_message() == tidy().to_message()


def test_a_met_goal_has_no_steps_and_a_goal_may_be_to_hold():
    assert tasks().plan("box on shelf, drawer shut").steps == []
    [step] = tasks().plan("jar in hand").steps
    assert [(item.name, item.weight) for item in step.after.held] == [("jar", 0.25)]


def test_it_goes_on_from_wherever_a_stop_left_things():
    slide = tidy().steps[-1].moves[2]
    halfway = zip(ARM.joint_names, slide.trajectory.sample(slide.trajectory.duration / 2), strict=True)
    plan = tasks().plan(TIDY, slide.before, dict(halfway))
    assert (plan.start["drawer"], texts(plan)) == ("ajar", ["close drawer"])
    assert plan.steps[0].moves[0].command == "open"
    check(plan)
    gripping = next(step for step in tidy().steps if step.step.skill == "pick").after
    assert tasks().plan(TIDY, gripping).steps[0].step.skill == "place"


def test_an_object_is_grasped_where_it_really_stands():
    task = example()
    middle = Pose(shapes_of(task.scene, "box")[0].pose.position)
    by = Pose((0.008, -0.01, 0)) * middle * Pose(quat_xyzw=(0, 0, 0.1, 1)) * middle.inverse()
    scene = with_shapes(task.scene, {"box": [moved(shapes_of(task.scene, "box")[0], by)]})
    plan = tasks().plan("box on table", scene)
    held = oracle.se3(plan.steps[0].after.held[0].shapes[0].pose)
    assert abs(held.translation[1]) < 0.001 and abs(held.rotation[1, 1]) > 0.9999
    assert places(plan.steps[-1].after)["box"].isApprox(oracle.se3(Pose((0.62, 0.04, 0.074))), 2e-3)


def test_a_step_that_the_arm_cannot_do_is_banned():
    """A mug that the task does not know of fills the station that the first plan uses."""
    goal, task = "can_a in drawer", example()
    scene = task.arranged("drawer open")
    used = tasks().plan(goal, scene).steps[-1].step.target
    mug = Obstacle("mug", Box((0.02, 0.02, 0.02), task.station_pose(scene, used) * Pose((0, 0, 0.02))))
    scene = replace(scene, obstacles=[*scene.obstacles, mug])
    plan = tasks().plan(goal, scene)
    assert len(plan.steps) == 2 and plan.steps[-1].step.target != used
    [cause] = plan.banned
    assert cause.startswith(f"place can_a in {used}: ") and "mug" in cause
    check(plan)


def test_a_ban_that_hangs_on_another_object_holds_only_while_that_is_there():
    """Only the motion planner sees that a mesh is in the way."""
    [box] = shapes_of(example().scene, "box")
    hull = ConvexHull(box_hull(box.size))
    scene = with_shapes(example().scene, {"box": [Mesh(hull.points, hull.simplices, box.pose)]})
    plan = tasks().plan("can_b on table", scene)
    [cause] = plan.banned
    assert cause.startswith("pick can_b from back_right: ") and "box" in cause
    assert len(tasks(model=None).plan(TIDY, scene).banned) == 1  # Wherever can_a has got to.
    assert texts(plan).index("pick box from front_right") < texts(plan).index("pick can_b from back_right")


@pytest.mark.parametrize(
    ("old", "new", "goal", "text"),
    [
        ("", "", "all objects in the drawer", "cannot all be at drawer_left or drawer_right"),
        ("", "", "box in drawer, drawer shut", "cannot close drawer: box would hit cabinet"),
        ("open, close]", "close]", "jar in drawer", "drawer is not open"),
        (
            "[0.62, 0.04, -0.006]",
            "[1.6, 0, 0.1]",
            "jar on table",
            "cannot place jar on table: no joint positions",
        ),
    ],
)
def test_an_impossible_goal_is_reported_with_its_cause(tmp_path, old, new, goal, text):
    with pytest.raises(ImpossibleGoal, match=text):
        TaskPlanner(edited(tmp_path, old, new), None, planner()).plan(goal)


def test_an_object_that_touches_its_shelf_is_lifted_off_it_and_lowered_onto_it(tmp_path):
    path = edited(tmp_path, scene=("[0.6, 0.13, 0.549]", "[0.6, 0.13, 0.544]"))
    path.write_text(path.read_text().replace(", 0.494]", ", 0.489]"))
    _, place = TaskPlanner(path, None, planner()).plan("can_a on top_right").steps
    for move, resting in (place.moves[0], 0), (place.moves[-3], -1):
        samples = move.trajectory.sample(np.linspace(0, move.trajectory.duration, 1000))
        shifts = np.array([tool(None, q).translation for q in samples])
        shifts -= shifts[resting]
        shifts = shifts[np.linalg.norm(shifts, axis=1) < 0.05]
        assert shifts[:, 2].max() > 0.007 and shifts[:, 2].min() > -1e-4
        assert np.linalg.norm(shifts[shifts[:, 2] < 0.003, :2], axis=1).max() < 0.001
    assert places(place.after)["can_a"].translation[2] == pytest.approx(0.544, abs=1e-3)


def test_search_copes_with_twelve_objects_on_thirty_two_stations(tmp_path):
    """Some 10^17 states: neither answer could come from trying them all."""
    arcs = [(radius, angle) for radius in (0.45, 0.6, 0.75) for angle in np.linspace(-2, 2, 12).tolist()]
    stations = [
        {
            "id": f"s{n}",
            "area": f"arc{n // 12}",
            "position": [r * np.cos(a).item(), r * np.sin(a).item(), 0.1],
        }
        for n, (r, a) in enumerate([*arcs[:31], (1.6, 0)])
    ]
    cups = [
        {"id": f"cup{n}", "primitives": [{"type": "sphere", "dimensions": [0.02]}]}
        | {"primitive_poses": [{"position": [*station["position"][:2], 0.12]}]}
        for n, station in enumerate(stations[:12])
    ]
    objects = [{"id": cup["id"], "width": 0.04} for cup in cups]
    (tmp_path / "scene.json").write_text(json.dumps({"world": {"collision_objects": cups}}))
    path = tmp_path / "task.json"
    path.write_text(json.dumps({"scene": "scene.json", "stations": stations, "objects": objects}))
    search = TaskPlanner(path, None, planner())
    assert len(search.plan("everything on arc1").steps) == 24
    with pytest.raises(ImpossibleGoal, match="cannot place cup3 on s31: no joint positions"):
        search.plan("cup1 on arc1, cup3 on s31")


@pytest.mark.parametrize("seed", range(3))
def test_search_finds_as_short_a_route_as_breadth_first(seed):
    task = example()
    episode = ProblemGenerator(task, tasks().gripper).episode(np.random.default_rng(seed))
    checks = Preconditions(task, ObstructionCheck(task, tasks().gripper, task.scene, task.initial_state))
    routes, goal = breadth_first(checks, episode.start, task.domain.candidates), TaskGoal(task, episode.goal)
    assert episode.shortest == next(len(route) for state, route in routes if not goal.distance(state))


def test_running_out_is_not_called_impossible(monkeypatch):
    with pytest.raises(DeadlineExceeded, match="no plan was certified within"):
        tasks().plan(TIDY, timeout=1e-4)
    with pytest.raises(NoPathFound, match="fallback search is off"):
        tasks(fallback=False, samples=4).plan(TIDY)
    plan = tasks(samples=4).plan(TIDY)
    assert (len(plan.steps), plan.source, plan.samples) == (8, "search", 4)
    monkeypatch.setattr(skill_planner, "MOTION_TIMEOUT", 1e-9)
    with pytest.raises(NoPathFound, match="a step ran out of time"):
        tasks(model=None).plan("jar on table")


@pytest.mark.parametrize("calls", [0, 30])
def test_it_can_be_cancelled_while_sampling_or_certifying(calls):
    asked = count()
    with pytest.raises(Cancelled):
        tasks().plan(TIDY, should_stop=lambda: next(asked) >= calls)


def test_a_model_of_another_task_is_refused(tmp_path):
    path = edited(tmp_path, "id: table", "id: tray")
    with pytest.raises(InvalidInput, match=r"trained for another task: its stations are .*table.*tray"):
        TaskPlanner(path, MODEL, planner())
    with pytest.raises(InvalidInput, match="make it with `stride train"):
        TaskPlanner(path, planner=planner())


def test_the_example_draws_every_object(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(DATA / "examples/tidy.py"))
    red, green, blue = np.moveaxis(imread("tidy.png")[:-60, :, :3], -1, 0)
    assert min((green > red + 0.25).sum(), (blue > red + 0.3).sum()) > 1000


def test_the_command_plans_without_torch(tmp_path):
    code = "import sys; sys.modules['torch'] = None; from stride_ros.cli.main import main; main()"
    words = [
        "task",
        TASK,
        "jar",
        "on",
        "table",
        "--start",
        "box on front_left",
        "--out",
        tmp_path / "steps.json",
    ]
    done = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True, check=True)
    assert " 1  pick box from front_left" in done.stdout
    saved = json.loads((tmp_path / "steps.json").read_text())
    assert saved["steps"][-1]["state"]["jar"] == "table"
    (reach, grasp), (carry, _) = (step["moves"] for step in saved["steps"][:2])
    assert [move["move"] for move in saved["steps"][-1]["moves"]] == ["reach", "open", "withdraw"]
    assert carry.keys() == {"move", "trajectory"}
    assert (grasp["object_id"], grasp["width"], grasp["mass"]) == ("box", 0.05, 0.2)
    ends = (Trajectory.from_message(move["trajectory"]).positions for move in (reach, carry))
    assert (next(ends)[-1] == next(ends)[0]).all()


def test_a_trained_model_proposes_what_it_was_shown(tmp_path, capsys):
    path, shown = edited(tmp_path), tmp_path / "shown.jsonl"
    shown.write_text('{"steps": ["open drawer", "put jar in drawer_left"]}\n{"steps": ["put box on table"]}')
    code, out, _ = stride(capsys, "train", path, "--demonstrations", shown, "--steps", 150)
    assert code == 0 and "not shown pick can_a" in out and not list(tmp_path.glob("*.checkpoint"))
    plan = TaskPlanner(path, planner=planner(), fallback=False, samples=2).plan("jar at drawer_left")
    assert texts(plan) == ["open drawer", "pick jar from back_left", "place jar in drawer_left"]
    code, _, error = stride(capsys, "train", path, "--demonstrations", SHOWN, "--out", SHOWN)
    assert code == 2 and "names an input" in error


@pytest.mark.parametrize("name", ["task.yaml", "task_scene.yaml", "task.safetensors", "shown.jsonl"])
def test_no_command_writes_over_a_task_s_files(tmp_path, capsys, name):
    path, out = edited(tmp_path), tmp_path / name
    (tmp_path / "task.safetensors").write_bytes(MODEL.read_bytes())
    (tmp_path / "shown.jsonl").write_text('{"steps": ["open drawer"]}')
    commands, before = (
        [("task", path, "jar on table"), ("train", path, "--demonstrations", SHOWN)],
        out.read_bytes(),
    )
    for command in commands[: 1 if name == "task.safetensors" else 2]:
        code, _, error = stride(capsys, *command, "--out", out)
        assert code == 2 and "names an input" in error and out.read_bytes() == before


def test_training_a_task_asks_for_its_demonstrations(capsys):
    code, _, error = stride(capsys, "train", TASK)
    assert code == 2 and "needs --demonstrations" in error


def test_the_benchmark_asks_for_more_than_it_shows(capsys):
    problems, random = ProblemGenerator(example(), tasks().gripper), np.random.default_rng(0)
    shown = problems.demonstrations(50, random)
    assert problems.episode(random).shortest > max(len(each.steps) for each in shown)
    options = "--episodes", 1, "--steps", 10, "--demonstrations", 10, "--simulated", 0, "--samples", 4
    code, out, _ = stride(capsys, "bench", "tasks", "--json", *options)
    report = json.loads(out)
    assert code == 0 and report["success"] == {
        "genplan": 0,
        "cloning": 0,
        "random": 0,
        "breadth_first": 1,
        "a_star": 1,
    }
    assert report["trajectories"]["certified"] >= 18 and report["trajectories"]["uncertified"] == 0
