"""The built-in arms and a UR5, against pinocchio's own reading of other people's descriptions."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import oracle
import pinocchio as pin
import pytest
from ur5 import SHARE, UR5_JOINTS, UR5_URDF, ur5_robot

from stride_ros.errors import InvalidInput, UnknownName
from stride_ros.locations import DATA
from stride_ros.robot.robot import Robot

PANDA_URDF = SHARE / "example-robot-data/robots/panda_description/urdf/panda.urdf"
CROOKED = """<robot name="crooked">
  <link name="floor"><collision><geometry><box size="0.1 0.1 0.1"/></geometry></collision></link>
  <link name="sled">{mass}</link> <link name="arm">{mass}</link> <link name="tip">{mass}</link>
  <joint name="rail" type="prismatic"><parent link="floor"/><child link="sled"/>
    <origin xyz="0.1 0 0.2" rpy="0.3 0.2 0.1"/><axis xyz="0.6 0.8 0"/>
    <limit lower="-1" upper="1" velocity="1" effort="9"/></joint>
  <joint name="spin" type="continuous"><parent link="sled"/><child link="arm"/>
    <origin xyz="0 0.3 0"/><axis xyz="0 0 -1"/><limit velocity="2" effort="0"/></joint>
  <joint name="wrist" type="revolute"><parent link="arm"/><child link="tip"/>
    <origin xyz="0.4 0 0" rpy="1 0 0"/><axis xyz="1 2 3"/>
    <limit lower="-2" upper="2" velocity="1" effort="9"/></joint>
</robot>""".format(
    mass="""<inertial><origin xyz="0.1 0.02 0.03" rpy="0 1 0"/><mass value="2"/>
    <inertia ixx="0.03" iyy="0.02" izz="0.04" ixy="0.001" ixz="0.002" iyz="0.003"/></inertial>"""
)


@pytest.fixture(scope="module")
def panda():
    return Robot.load("panda")


@pytest.fixture(scope="module")
def crooked():
    limits = {"joint_limits": {joint: {"max_acceleration": 1} for joint in ("rail", "spin", "wrist")}}
    return Robot.from_text(CROOKED, limits=limits)


def configuration(model, positions):
    return pin.integrate(model, pin.neutral(model), np.asarray(positions))


def rebuilt(robot, others):
    """A model made only of `origins`, `prismatic` and the posture's inertias."""
    model = pin.Model()
    for i, inertia in enumerate(robot.posture(others).inertias):
        motion = pin.JointModelPZ() if robot.prismatic[i] else pin.JointModelRZ()
        joint = model.addJoint(i, motion, pin.SE3(robot.origins[i]), robot.joint_names[i])
        model.appendBodyToJoint(joint, pin.Inertia.FromDynamicParameters(inertia), pin.SE3.Identity())
    return model


def assert_same_poses(robot, model, others=()):
    data, chain = model.createData(), rebuilt(robot, others)
    chain_data = chain.createData()
    for q in np.random.default_rng(0).uniform(-3, 3, (5, len(robot.joint_names))):
        pin.framesForwardKinematics(model, data, configuration(model, [*q, *others]))
        pin.forwardKinematics(chain, chain_data, q)
        for frame, pose in zip(model.frames, data.oMf, strict=True):
            if frame.type == pin.BODY:
                index, placement = robot.posture(others).mounts[frame.name]
                assert robot.link_pose(frame.name, q, others) == pytest.approx(pose.homogeneous, abs=1e-9)
                assert chain_data.oMi[index].homogeneous @ placement == pytest.approx(
                    pose.homogeneous, abs=1e-9
                )


def assert_same_torques(robot, model, others=()):
    chain, still = rebuilt(robot, others), (0, len(others))
    for q, v, a in np.random.default_rng(1).uniform(-2, 2, (5, 3, len(robot.joint_names))):
        whole = configuration(model, [*q, *others]), np.pad(v, still), np.pad(a, still)
        expected = pin.rnea(model, model.createData(), *whole)[: len(q)]
        assert pin.rnea(chain, chain.createData(), q, v, a) == pytest.approx(expected, abs=1e-9)


def test_panda_moves_as_frankas_description_does(panda):
    assert_same_poses(panda, pin.buildModelFromUrdf(str(PANDA_URDF)), (0.065, 0.01))


@pytest.mark.parametrize("name", ["panda", "fr3"])
def test_built_in_inertias_include_hand_and_fingers(name):
    assert_same_torques(
        Robot.load(name), pin.buildModelFromUrdf(str(DATA / f"urdf/{name}.urdf")), (0.03, 0.01)
    )


def test_any_axis_and_joint_type_becomes_a_motion_along_z(crooked):
    model = pin.buildModelFromXML(CROOKED)
    assert_same_poses(crooked, model)
    assert_same_torques(crooked, model)
    assert crooked.prismatic.tolist() == [True, False, False]
    assert (crooked.limits.lower[1], crooked.limits.upper[1], crooked.limits.torque[1]) == (
        -np.inf,
        np.inf,
        np.inf,
    )


def test_ur5(tmp_path):
    robot, model = ur5_robot(tmp_path), pin.buildModelFromUrdf(str(UR5_URDF))
    assert (robot.joint_names, robot.other_joints, robot.tool_link) == (UR5_JOINTS, (), "tool0")
    assert robot.base_aliases == {"", "world", "base_link"}  # Its link "base" is turned half a turn.
    assert ("base_link", "forearm_link") in robot.checked_pairs
    assert ("base_link", "upper_arm_link") in robot.checked_pairs  # Its SRDF gives no reason to exempt it.
    assert ("base_link", "shoulder_link") not in robot.checked_pairs
    assert_same_poses(robot, model)
    assert_same_torques(robot, model)


@pytest.mark.parametrize("srdf", [None, PANDA_URDF.parents[1] / "srdf/panda.srdf"])
def test_the_arm_is_found_in_another_panda_description(panda, srdf):
    limits = DATA / "config/panda_joint_limits.yaml"
    assert Robot.from_files(PANDA_URDF, srdf, limits).joint_names == panda.joint_names


@pytest.mark.parametrize("name", ["panda", "fr3"])
def test_built_in_names_and_states(name):
    robot = Robot.load(name)
    assert robot.joint_names == tuple(f"{name}_joint{i}" for i in range(1, 8))
    assert (robot.tool_link, robot.flange_link) == (f"{name}_hand_tcp", f"{name}_link8")
    assert robot.base_aliases == {"", "world", "base", f"{name}_link0"}
    assert robot.groups == {f"{name}_arm", f"{name}_manipulator"}
    assert list(robot.named_states) == ["ready", "extended", "folded"]
    for state in robot.named_states.values():
        q = np.array(list(state.values()))
        assert (robot.limits.lower < q).all() and (q < robot.limits.upper).all()
    ready = np.array(list(robot.named_states["ready"].values()))
    tool = robot.link_pose(robot.tool_link, ready, robot.other_positions({}))
    assert tool[:3, 3] == pytest.approx([0.3069, 0, 0.4869], abs=1e-4)


def test_built_in_limits_are_the_hardwares(panda):
    assert (panda.limits.upper[3], panda.limits.flange_speed) == (-0.0698, 2.0)
    assert panda.limits.velocity.tolist() == [2.175] * 4 + [2.61] * 3
    assert panda.limits.acceleration.tolist() == [15, 7.5, 10, 12.5, 15, 20, 20]
    assert panda.limits.jerk == pytest.approx(500 * panda.limits.acceleration)
    assert panda.limits.torque.tolist() == [87] * 4 + [12] * 3
    assert (panda.limits.torque_rate == 1000).all() and np.isinf(panda.limits.envelope_upper).all()


def test_the_fr3s_speed_envelope_is_safe_on_both_systems_and_gives_little_away():
    limits, arm = Robot.load("fr3").limits, oracle.fr3()
    q = np.linspace(arm.lower, arm.upper, 20001)

    def speeds(lower, upper, gain, offset):
        return np.clip(np.sqrt(gain * np.maximum([q - lower, upper - q], 0)) - offset, 0, arm.velocity)

    kept = speeds(limits.envelope_lower, limits.envelope_upper, limits.envelope_gain, limits.envelope_offset)
    spare = np.minimum(*(speeds(*envelope) for envelope in arm.envelopes)) - kept
    assert spare.min() > -1e-9 and spare.max() < 0.065
    assert (limits.lower.tolist(), limits.upper.tolist()) == (arm.lower.tolist(), arm.upper.tolist())


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, (0.04, 0.04)),
        ({"panda_finger_joint1": 0.065, "panda_joint1": 1.0}, (0.065, 0.065)),
        ({"panda_finger_joint1": 0.01, "panda_finger_joint2": 0.02}, (0.01, 0.02)),
    ],
)
def test_fingers_are_taken_as_given(panda, given, expected):
    assert panda.other_positions(given) == expected


def test_link_pose_from_many_threads(panda):
    def pose(q):
        return panda.link_pose("panda_hand", q, (0.04, 0.04))

    positions = np.random.default_rng(2).uniform(-2, 2, (7, 5000)).T
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(pose, positions)), [pose(q) for q in positions])


def test_wrong_names_and_values_are_explained(panda):
    with pytest.raises(UnknownName, match="fr3, panda"):
        Robot.load("pandas")
    with pytest.raises(UnknownName, match="panda_hand_tcp"):
        panda.link_pose("tcp", np.zeros(7), (0.0, 0.0))
    with pytest.raises(InvalidInput, match="7 joints"):
        panda.link_pose("panda_hand", np.zeros(6), (0.0, 0.0))
    with pytest.raises(InvalidInput, match="finite"):
        panda.posture((np.nan, 0.0))
