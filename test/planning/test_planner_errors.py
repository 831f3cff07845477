"""Each refusal has its own type, and names its cause."""

from dataclasses import replace
from math import nan

import pytest
from trials import FINGERS, LEFT, MIDWAY, READY, RIGHT, SWING, WALL, changed, planner, tool_pose

from stride_ros import (
    Box,
    HeldObject,
    JointGoal,
    Obstacle,
    Planner,
    Pose,
    PoseGoal,
    Request,
    Scene,
    Sphere,
    errors,
)

MIDDLE, FOLDED = changed(LEFT, j1=0), changed(j2=0.5, j4=-3.0, j6=0.5)
BOULDER = Obstacle("boulder", Sphere(0.2, Pose((0, 0.6, 0.3))))


def to(goal, start=READY, **options):
    return Request(start, goal, **options)


def holding(*arguments, **options):
    return replace(SWING, held=[HeldObject(*arguments, **options)])


@pytest.mark.parametrize(
    ("request_", "error", "text"),
    [
        (to(JointGoal(LEFT), MIDDLE), errors.StartInCollision, r"start, panda_\w+ collides with wall"),
        (to(JointGoal(MIDDLE)), errors.GoalInCollision, r"goal, panda_\w+ collides with wall"),
        (to(JointGoal(FOLDED)), errors.GoalInCollision, r"panda_\w+ collides with panda_link\d"),
        (to(PoseGoal((0, 0.6, 0.3))), errors.GoalInCollision, "collides with boulder"),
        (
            to(JointGoal(changed(j4=0))),
            errors.GoalOutOfBounds,
            r"panda_joint4 at 0, .* upper bound of -0\.0698",
        ),
        (to(JointGoal(changed(j1=2.8990))), errors.GoalOutOfBounds, r"panda_joint1 .* 2\.8973"),
        (
            to(JointGoal(READY), changed(j2=-1.765)),
            errors.StartOutOfBounds,
            r"joint2 .* lower bound of -1\.7628",
        ),
        (
            holding("anvil", "panda_hand_tcp", Sphere(0.01), weight=30),
            errors.StartOutOfBounds,
            "N m .* limit of",
        ),
        (to(PoseGoal((2, 0, 0.5))), errors.Unreachable, r"panda_hand_tcp .* 1\.\d+ m off"),
        (to(PoseGoal((0.1, 0, 0), link="panda_link0")), errors.Unreachable, "panda_link0"),
        (
            to([JointGoal(MIDDLE), PoseGoal((2, 0, 0))]),
            errors.GoalInCollision,
            "goal 0: .*wall.* goal 1: no joint",
        ),
        (to(JointGoal({"elbow": 1})), errors.UnknownName, "no joint 'elbow'; choose from panda_joint1, "),
        (to(JointGoal(READY), {"elbow": 1}), errors.UnknownName, "no joint 'elbow'"),
        (to(JointGoal("home")), errors.UnknownName, "'home'; choose from .*ready"),
        (to(PoseGoal(MIDWAY, link="tcp")), errors.UnknownName, "no link 'tcp'; choose from .*panda_hand_tcp"),
        (to(PoseGoal(MIDWAY, frame="map")), errors.UnknownName, "no frame 'map'; choose from .*panda_link0"),
        (to(JointGoal(LEFT), group="hand"), errors.UnknownName, "group 'hand'; choose from panda_arm"),
        (holding("cup", "tcp", Sphere(0.01)), errors.UnknownName, "no link 'tcp'"),
        (holding("cup", "panda_hand", Sphere(0.01), "thumb"), errors.UnknownName, "no link 'thumb'"),
        (holding("cup", "panda_hand"), errors.UnknownName, "'cup'; choose from wall, boulder"),
        (to(JointGoal(READY[:6])), errors.InvalidInput, "6 positions for 7 joints"),
        (to(JointGoal(READY), None), errors.InvalidInput, "position for panda_joint1"),
        (to(JointGoal({"panda_finger_joint1": 0.0})), errors.Unsupported, "moves panda_finger_joint1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(request_, error, text):
    with pytest.raises(error, match=text) as caught:
        planner().plan(Scene([WALL, BOULDER]), request_)
    assert type(caught.value) is error
    assert isinstance(caught.value, errors.PlanningError)


def test_an_obstacle_in_an_unknown_frame():
    with pytest.raises(errors.UnknownName, match="no frame 'camera'"):
        planner().plan(Scene([Obstacle("ball", Sphere(0.1), "camera")]), SWING)


def test_a_moving_arm():
    scene = Scene(
        joints=dict(zip(planner().robot.joint_names, RIGHT, strict=True)), moving_joints=["panda_joint2"]
    )
    with pytest.raises(errors.Unsupported, match="panda_joint2 is moving"):
        planner().plan(scene, Request(None, JointGoal(LEFT)))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Request(changed(j3=nan), JointGoal(READY)),
        lambda: JointGoal({"panda_joint1": nan}),
        lambda: PoseGoal((0.3, nan, 0.3)),
        lambda: Sphere(nan),
        lambda: replace(SWING, velocity_scale=nan),
        lambda: Planner(clearance=nan),
    ],
)
def test_nan(make):
    with pytest.raises(errors.InvalidInput, match=r"nan|NaN"):
        make()


def test_wrong_arguments():
    with pytest.raises(errors.InvalidInput, match="a Scene and a Request, not Request and Scene"):
        planner().plan(SWING, Scene())
    with pytest.raises(errors.InvalidInput, match="seed"):
        planner().plan(Scene(), SWING, seed=-1)
    with pytest.raises(errors.UnknownName, match="'ur5'; choose from fr3, panda"):
        Planner("ur5")
    with pytest.raises(errors.UnknownName, match="'best'; choose from general"):
        Planner(prior="best")


def test_a_path_constraint_is_refused():
    goal = {"joint_constraints": [{"joint_name": "panda_joint1", "position": 1}]}
    with pytest.raises(errors.Unsupported, match="path"):
        Request.from_message({"goal_constraints": [goal], "path_constraints": goal})


def test_a_malformed_file_gives_its_place(tmp_path):
    (tmp_path / "cell.yaml").write_text("world: {collision_objects: [{id: box, primitives: [{type: box}]}]}")
    with pytest.raises(errors.MalformedFile, match=r"cell\.yaml: world\.collision_objects\[0\]"):
        Scene.load(tmp_path / "cell.yaml")


def test_an_object_does_not_hide_the_link_whose_name_it_has():
    def ball(name, frame, position):
        shape = {"primitives": [{"type": "sphere", "dimensions": [0.05]}]}
        return {
            "id": name,
            "header": {"frame_id": frame},
            "primitive_poses": [{"position": position}],
            **shape,
        }

    pedestal, request = (
        ball("base", "world", [0, 0, -0.4]),
        Request(READY, PoseGoal((0.4, 0, 0.5), frame="base")),
    )
    result = planner().plan(Scene.from_message({"world": {"collision_objects": [pedestal]}}), request)
    assert tool_pose(result.trajectory.positions[-1]).translation == pytest.approx((0.4, 0, 0.5), abs=1e-3)
    both = Scene.from_message({"world": {"collision_objects": [pedestal, ball("lamp", "base", [1, 0, 0])]}})
    with pytest.raises(errors.InvalidInput, match="'base', which names both a link and a part of the scene"):
        planner().plan(both, request)


@pytest.mark.parametrize(("name", "value"), [("scene", "scene.yaml"), ("link", ["a"]), ("frame", ["a"])])
def test_follow_names_an_argument_of_the_wrong_type(name, value):
    with pytest.raises(errors.InvalidInput, match=name):
        planner().follow(**{"scene": Scene(), "start": READY, "waypoints": [], name: value})


@pytest.mark.parametrize(
    ("side", "error"), [(1000, errors.StartInCollision), (900000.031, errors.Unsupported)]
)
def test_single_precision_never_moves_a_huge_wall_out_of_the_hand(side, error):
    wall, q = Obstacle("wall", Box((side,) * 3, Pose((0.626 + side / 2, 0, 0)))), changed(LEFT, j1=0)
    with pytest.raises(error, match="wall"):
        planner().plan(Scene([wall]), Request(q, JointGoal(q)))


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("weight", [1e38, 1e39, 1e300])
def test_a_load_that_overflows_single_precision_is_refused(weight):
    load = HeldObject("load", "panda_hand_tcp", Sphere(0.01), FINGERS, weight)
    with pytest.raises(errors.StartOutOfBounds, match="N m"):
        planner().plan(Scene(), replace(SWING, held=[load]))


HOLDING = Scene(held=[HeldObject("ball", "panda_hand_tcp", Sphere(0.01), FINGERS)])


def test_the_weight_counts_of_an_object_that_is_held_again():
    with pytest.raises(errors.StartOutOfBounds, match="N m"):
        planner().plan(HOLDING, replace(SWING, held=[HeldObject("ball", "panda_hand_tcp", weight=30)]))


def test_an_object_cannot_be_held_again_by_another_link():
    with pytest.raises(errors.InvalidInput, match="not on panda_link3"):
        planner().plan(HOLDING, replace(SWING, held=[HeldObject("ball", "panda_link3")]))
