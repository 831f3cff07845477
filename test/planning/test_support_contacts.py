"""A held object may leave or reach what it rests on, and an allowed pair is avoided where it can be.

Distances are coal's, to the true boxes, however the planner is shown them.
"""

from dataclasses import replace
from itertools import product

import coal
import numpy as np
import oracle
import pytest
import trimesh
from trials import FINGERS, MIDWAY, RIGHT, SWING, WALL, plan, planner, tool_pose, violation

from stride_ros import (
    Box,
    Cloud,
    Cylinder,
    HeldObject,
    JointGoal,
    Line,
    Mesh,
    Obstacle,
    Pose,
    PoseGoal,
    Request,
    Scene,
    Sphere,
    Trajectory,
    errors,
)
from stride_ros.planning.queries import check_state, solve_pose
from stride_ros.planning.states import start_cell
from stride_ros.scene.live.fingers import with_finger_sweeps
from stride_ros.trajectory.retiming import portion
from stride_ros.trajectory.sweep import first_contact

DOWN, SIZE, BELOW = (1, 0, 0, 0), (0.04, 0.04, 0.12), 0.04
PART = HeldObject("part", "panda_hand_tcp", Box(SIZE, Pose((0, 0, BELOW))), FINGERS)
INSIDE, OUTSIDE = np.array([0.5, -0.2, 0.15]), np.array([0.5, 0.25, 0.17])
FLOOR = INSIDE[2] - BELOW - SIZE[2] / 2
KINDS = "boxes", "mesh", "cloud"


def at(position):
    goal = PoseGoal(position, DOWN, position_tolerance=1e-5, orientation_tolerance=1e-5)
    return tuple(solve_pose(planner(), Scene(), RIGHT, goal, timeout=10))


def bin_boxes(depth, gap=0.04):
    """The floor, `depth` above the part's foot, and four walls that are `gap` from its sides."""
    half, centre = SIZE[0] / 2 + gap, np.array([*INSIDE[:2], FLOOR + depth])
    boxes = [Box((2 * half + 0.02, 2 * half + 0.02, 0.01), Pose(centre - (0, 0, 0.005)))]
    for axis, side in product(np.eye(3)[:2], (-1, 1)):
        size = np.array([2 * half + 0.02, 2 * half + 0.02, 0.07]) - axis * (2 * half + 0.01)
        boxes.append(Box(size, Pose(centre + side * axis * (half + 0.005) + (0, 0, 0.035))))
    return boxes


def shown(kind, boxes):
    if kind == "boxes":
        return Obstacle("bin", boxes)
    mesh = trimesh.util.concatenate([trimesh.creation.box(box.size, box.pose.matrix()) for box in boxes])
    if kind == "mesh":
        return Obstacle("bin", Mesh(mesh.vertices, mesh.faces))
    return Obstacle(
        "bin", Cloud(trimesh.remesh.subdivide_to_size(mesh.vertices, mesh.faces, 0.006)[0], 0.003)
    )


def gaps(trajectory, boxes):
    """(samples, boxes) signed distances of the part, and how far it is from where it stands in the bin."""
    poses = [tool_pose(q) for q in trajectory.sample(np.linspace(0, trajectory.duration, 400))]
    parts = [coal.Transform3s(pose.rotation, pose.act(np.array([0, 0, BELOW]))) for pose in poses]
    found = [
        coal.distance(
            *(coal.Box(*box.size), coal.Transform3s(np.array(box.pose.position)), coal.Box(*SIZE), part),
            *(coal.DistanceRequest(), coal.DistanceResult()),
        )
        for part, box in product(parts, boxes)
    ]
    return np.reshape(found, (-1, len(boxes))), np.array(
        [np.linalg.norm(p.translation - INSIDE) for p in poses]
    )


def assert_leaves_cleanly(request, kind, depth, gap=0.04, allowed=(), **options):
    boxes = bin_boxes(depth, gap)
    scene = Scene([shown(kind, boxes)], [PART], allowed)
    motion = planner().plan(scene, request, **options).trajectory
    lenient = Scene([shown("boxes", boxes)], [PART], [("part", "bin")])
    assert oracle.Problem(oracle.panda(), lenient, request).faults(motion) == []
    distances, away = gaps(motion, boxes)
    assert distances[:, 1:].min() > min(0.0049, 0.79 * gap)
    assert distances[:, 0].min() > -depth - 0.0003
    assert distances[away > 0.03 + depth, 0].min() > 0.0049
    return scene, motion


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("depth", [0, 0.0001, 0.002])
def test_a_part_is_picked_from_a_bin_and_placed_in_it(kind, depth):
    assert_leaves_cleanly(Request(at(INSIDE), JointGoal(at(OUTSIDE))), kind, depth)
    assert_leaves_cleanly(Request(at(OUTSIDE), PoseGoal(INSIDE, DOWN)), kind, depth)


@pytest.mark.parametrize("kind", ["boxes", "mesh"])
def test_a_part_leaves_a_bin_that_only_just_fits_it(kind):
    assert_leaves_cleanly(Request(at(INSIDE), JointGoal(at(OUTSIDE))), kind, 0.001, gap=0.003)


@pytest.mark.parametrize("kind", KINDS)
def test_the_users_own_lines_lift_and_lower_it(kind):
    up, down = Line((0, 0, 0.1)), Line((0, 0, -0.1))
    assert_leaves_cleanly(Request(at(INSIDE), JointGoal(at(OUTSIDE)), retreat=up), kind, 0.001)
    scene, _ = assert_leaves_cleanly(Request(at(OUTSIDE), JointGoal(at(INSIDE)), approach=down), kind, 0.001)
    above = at(INSIDE + up.shift)
    assert planner().follow(scene, above, [Pose(INSIDE, DOWN)])[1] == 1
    assert planner().follow(scene, above, [Pose(INSIDE - (0, 0, 0.01), DOWN)])[1] < 0.9


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "shift", [(0, 0.02, 0), (0, 0, -0.01), (0, 0.1, 0.06)], ids=["drag", "press", "wall"]
)
def test_it_is_not_dragged_pressed_or_taken_through_a_wall(kind, shift):
    scene = Scene([shown(kind, bin_boxes(0.001))], [PART])
    ends, rest = np.array([at(INSIDE), at(INSIDE + shift)]), np.zeros((2, 7))
    motion = Trajectory(planner().robot.joint_names, [0, 3], ends, rest, rest)
    assert "part comes too close to bin" in str(
        violation(start_cell(planner().robot, scene, ends[0], ()), motion)
    )


@pytest.mark.parametrize("kind", KINDS)
def test_every_portion_of_a_placing_motion_is_certified(kind):
    scene, motion = assert_leaves_cleanly(Request(at(OUTSIDE), JointGoal(at(INSIDE))), kind, 0.001)
    cell = start_cell(planner().robot, scene, motion.positions[0], ()).resting_at(motion.positions[-1])
    for since in np.linspace(0, motion.duration, 30):
        assert first_contact(cell.space, portion(motion, since, motion.duration).curve, 0.005)[0] < 0


@pytest.mark.parametrize("kind", KINDS)
def test_deeper_than_a_hair_or_inside_a_wall_is_a_collision(kind):
    check_state(planner(), Scene([shown(kind, bin_boxes(0.002))], [PART]), at(INSIDE))
    with pytest.raises(errors.StartInCollision):
        check_state(planner(), Scene([shown(kind, bin_boxes(0.005))], [PART]), at(INSIDE))
    with pytest.raises(errors.StartInCollision):
        check_state(
            planner(), Scene([shown(kind, bin_boxes(0))], [PART]), at(np.add(INSIDE, (0.042, 0, 0.02)))
        )


@pytest.mark.parametrize("kind", ["boxes", "mesh"])
def test_a_part_in_a_corner_leaves_the_walls_too(kind):
    boxes, request = bin_boxes(0), Request(at(np.add(INSIDE, (0.04, 0.04, 0))), JointGoal(at(OUTSIDE)))
    motion = planner().plan(Scene([shown(kind, boxes)], [PART]), request).trajectory
    assert gaps(motion, boxes)[0].min() > -0.0003


@pytest.mark.parametrize("shape", [Cylinder(0.02, 0.12), Sphere(0.06)], ids=["can", "ball"])
def test_an_obstacle_is_picked_up_from_a_table_and_put_down_elsewhere(shape):
    table = Obstacle("table", Box((0.4, 1, 0.1), Pose((0.5, 0, FLOOR - 0.05))))
    thing = Obstacle("thing", replace(shape, pose=Pose(INSIDE - (0, 0, BELOW))))
    held = [HeldObject("thing", "panda_hand", touch_links=FINGERS)]
    request = Request(at(INSIDE), PoseGoal(np.add(INSIDE, (0, 0.3, 0)), DOWN), held=held)
    motion = planner().plan(Scene([table, thing]), request).trajectory
    places = np.array([tool_pose(q).translation for q in motion.sample(np.linspace(0, motion.duration, 200))])
    assert places[abs(places[:, 1] - INSIDE[1] - 0.15) < 0.14, 2].min() > INSIDE[2] + 0.004


@pytest.mark.parametrize("spacing", [0.004, 0.03, 0.05])
@pytest.mark.parametrize("noise", [0, 0.0005])
def test_a_part_is_moved_on_a_table_that_is_only_points(spacing, noise):
    x, y = np.meshgrid(np.arange(0.3, 0.7, spacing), np.arange(-0.4, 0.4, spacing))
    points = np.column_stack([x.ravel(), y.ravel(), np.random.default_rng(0).normal(FLOOR, noise, x.size)])
    request = Request(at(INSIDE), PoseGoal(np.add(INSIDE, (0, 0.3, 0)), DOWN), timeout=60)
    motion = planner().plan(Scene([Obstacle("table", Cloud(points))], [PART]), request).trajectory
    distances, _ = gaps(motion, [Box((1, 1, 0.1), Pose((0.5, 0, FLOOR - 0.05)))])
    assert distances.min() > -0.0003 and distances[150:250].min() > 0.005


def test_fingers_of_unknown_opening_rest_on_nothing():
    pin = Obstacle("pin", Box((0.004, 0.004, 0.1), Pose(INSIDE - (0, 0, 0.0585))))
    check_state(planner(), Scene([pin]), at(INSIDE))
    with pytest.raises(errors.StartInCollision):
        check_state(planner(), with_finger_sweeps(planner().robot, Scene([pin])), at(INSIDE))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("depth", [0, 0.008])
def test_an_allowed_bin_is_still_left_over_its_wall(kind, depth):
    ends, allowed = (at(INSIDE), at(OUTSIDE)), [("part", "bin")]
    for start, goal in ends, ends[::-1]:
        assert_leaves_cleanly(Request(start, JointGoal(goal)), kind, depth, allowed=allowed)


@pytest.mark.parametrize("best", [1, 3])
def test_an_allowed_wall_is_avoided(best):
    result = planner().plan(Scene([WALL], contact_defaults={"wall": True}), SWING, best=best)
    for each in result, *result.alternatives:
        assert oracle.Problem(oracle.panda(), Scene([WALL]), SWING).faults(each.trajectory) == []


def test_an_unavoidable_curtain_does_not_excuse_the_wall():
    curtain = Obstacle("curtain", Box((4, 0.01, 4)))
    links = planner().robot.link_names
    scene = Scene([curtain, WALL], allowed=list(product(links, ["curtain", "wall"])))
    motion = plan(replace(SWING, timeout=60), scene).trajectory
    assert oracle.Problem(oracle.panda(), Scene([WALL]), SWING).faults(motion) == []


def test_fingers_enter_what_they_may_touch_only_at_the_end():
    grass = Obstacle("grass", Box((0.6, 2, 0.2), Pose((0.55, 0, MIDWAY[2] - 0.09))))
    motion = plan(SWING, Scene([grass], allowed=[("grass", finger) for finger in FINGERS])).trajectory
    problem = oracle.Problem(oracle.panda(), Scene([grass]), SWING)
    between = [q for q in motion.sample(np.linspace(0, motion.duration, 60)) if abs(q[0]) < 0.8]
    assert min(map(problem.gap, between)) > 0.0049
