"""What the URDF, SRDF and limits readers accept, and how they refuse the rest."""

import numpy as np
import pytest
import trimesh
import yaml

from stride_ros.errors import InvalidInput, MalformedFile, UnknownName, Unsupported
from stride_ros.robot.robot import Robot

BALL = '<sphere radius="0.05"/>'
LIMIT = '<limit lower="-1" upper="2" velocity="3" effort="4"/>'
LIMITS = {"joint_limits": {joint: {"max_acceleration": 5} for joint in ("j1", "j2", "j3")}}
ARM_GROUP = '<group name="arm"><chain base_link="l0" tip_link="l3"/></group>'


def link(name):
    return f'<link name="{name}"><collision><geometry>{BALL}</geometry></collision></link>\n'


def joint(name, kind, parent, child, extra=""):
    ends = f'<parent link="{parent}"/><child link="{child}"/><origin xyz="0 0 0.2"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{LIMIT}{extra}</joint>\n{link(child)}'


URDF = "".join(
    [
        '<robot name="toy">\n',
        link("l0"),
        *(joint(f"j{i}", "revolute", f"l{i - 1}", f"l{i}") for i in (1, 2, 3)),
        joint("mount", "fixed", "l3", "palm"),
        joint("left", "revolute", "palm", "thumb"),
        joint("right", "revolute", "palm", "finger", '<mimic joint="left" multiplier="-2" offset="0.1"/>'),
        "</robot>",
    ]
)


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "toy_cache"))


def toy(urdf=URDF, srdf=None, limits=LIMITS, **options):
    return Robot.from_text(urdf, srdf and f'<robot name="toy">{srdf}</robot>', limits, **options)


def with_j1(**entry):
    return {"joint_limits": LIMITS["joint_limits"] | {"j1": {"max_acceleration": 5} | entry}}


def test_without_an_srdf_the_chain_stops_at_the_gripper():
    robot = toy()
    assert (robot.joint_names, robot.tool_link) == (("j1", "j2", "j3"), "palm")
    assert robot.other_joints == ("left", "right")
    assert robot.other_positions({}) == (0, 0.1)
    assert robot.other_positions({"left": 0.5}) == (0.5, -0.9)
    assert {far for near, far in robot.checked_pairs if near == "l1"} == {"l3", "palm", "thumb", "finger"}
    assert not [pair for pair in robot.checked_pairs if pair[0] in ("l2", "l3", "palm")]
    assert toy(tool="l2").other_joints == ("j3", "left", "right")


def test_a_mimic_may_follow_a_mimic():
    nail = joint("third", "revolute", "finger", "nail", '<mimic joint="right" multiplier="3" offset="1"/>')
    robot = toy(URDF.replace("</robot>", nail + "</robot>"))
    assert robot.other_positions({"left": 0.5}) == pytest.approx((0.5, -0.9, -1.7))


def test_groups_by_chain_joints_links_and_subgroups():
    srdf = f"""<virtual_joint name="fix" type="fixed" parent_frame="table" child_link="l0"/>
      <group name="all"><group name="arm"/><group name="hand"/></group>{ARM_GROUP}
      <group name="hand"><joint name="left"/></group>
      <group name="joints"><joint name="fix"/><joint name="j3"/><joint name="j1"/><joint name="j2"/></group>
      <group name="links"><link name="l1"/><link name="l2"/><link name="l3"/><link name="palm"/></group>
      <end_effector name="hand" group="hand" parent_link="palm"/>"""
    robot = toy(srdf=srdf)
    assert (robot.groups, robot.tool_link) == ({"arm", "joints", "links"}, "palm")
    assert robot.base_aliases == {"", "world", "table", "l0"}
    assert toy(srdf=ARM_GROUP).tool_link == "l3"


def test_groups_that_double_at_every_level_are_read_once_each():
    groups = (f'<group name="g{n}">' + 2 * f'<group name="g{n + 1}"/>' + "</group>" for n in range(1100))
    assert len(toy(srdf="".join(groups) + ARM_GROUP.replace("arm", "g1100")).groups) == 1101


def test_collisions_disabled_by_default_can_be_enabled():
    robot = toy(srdf='<disable_default_collisions link="l0"/><enable_collisions link1="l3" link2="l0"/>')
    assert [pair for pair in robot.checked_pairs if "l0" in pair] == [("l0", "l3")]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("</collision>", '<verbose value="Yes"/></collision>'),
        ("</robot>", '<gazebo><sensor:camera name="eye"/><xacro:imu/></gazebo></robot>'),
        (LIMIT, LIMIT + '<safety_controller soft_lower_limit="0" soft_upper_limit="0"/>'),
        (LIMIT, LIMIT + '<safety_controller k_velocity="1" soft_lower_limit="-9" soft_upper_limit="9"/>'),
        ('effort="4"', 'effort="-1"'),
    ],
)
def test_what_published_urdfs_hold_for_other_programs_changes_nothing(old, new):
    robot = toy(URDF.replace(old, new))
    assert (robot.limits.lower.tolist(), robot.limits.upper.tolist()) == ([-1] * 3, [2] * 3)
    assert robot.checked_pairs == toy().checked_pairs


@pytest.mark.parametrize(
    ("soft", "bounds"),
    [('soft_lower_limit="-0.5" soft_upper_limit="1.5"', (-0.5, 1.5)), ('soft_upper_limit="0"', (-1, 0))],
)
def test_a_safety_controller_narrows_the_range(soft, bounds):
    limits = toy(URDF.replace(LIMIT, f'{LIMIT}<safety_controller k_velocity="1" {soft}/>')).limits
    assert (limits.lower[0], limits.upper[0]) == bounds


def test_a_joint_keeps_every_speed_envelope_that_the_urdf_and_the_limits_give():
    urdf = URDF.replace(
        LIMIT, LIMIT + '<position_based_velocity_limits velocity_offset="0.6" deceleration_limit="2"/>'
    )
    given = {"min_position": -0.8, "max_position": 2.1, "gain": 5, "offset": 0.1}
    limits, q = toy(urdf, limits=with_j1(velocity_envelope=given)).limits, np.linspace(-1, 2, 3001)

    def speeds(lower, upper, gain, offset):
        return np.clip(np.sqrt(gain * np.maximum([q - lower, upper - q], 0)) - offset, 0, 3)

    kept = np.transpose(
        [limits.envelope_lower, limits.envelope_upper, limits.envelope_gain, limits.envelope_offset]
    )
    assert kept[1].tolist() == [-1, 2, 4, 0.6]
    assert (speeds(*kept[0]) <= np.minimum(speeds(*kept[1]), speeds(*given.values())) + 1e-9).all()


def test_a_group_with_an_absent_link_is_left_out_unless_it_is_needed():
    camera = '<group name="eye"><chain base_link="l0" tip_link="lens"/></group>'
    camera += '<group name="all"><group name="eye"/></group>'
    assert toy(srdf=camera + ARM_GROUP + '<end_effector group="eye" parent_link="lens"/>').groups == {"arm"}
    with pytest.raises(MalformedFile, match="group eye: no link 'lens'"):
        toy(srdf=camera + '<group name="wrist"><joint name="j1"/></group>')
    with pytest.raises(MalformedFile, match="no link 'lens'"):
        toy(srdf=ARM_GROUP + '<end_effector group="arm" parent_link="lens"/>')


@pytest.mark.parametrize(
    ("old", "new", "error", "text"),
    [
        ('<link name="l1">', "<link name=l1>", MalformedFile, "line 4"),
        (
            'name="toy">',
            'xmlns:xacro="http://ros.org/wiki/xacro"><xacro:arm/>',
            MalformedFile,
            "xacro macros",
        ),
        ('radius="0.05"', 'radius="${r}"', MalformedFile, "link l0.*xacro"),
        ('radius="0.05"', 'radius="nan"', MalformedFile, "finite"),
        ('radius="0.05"', 'radius="-1"', MalformedFile, "negative"),
        ('radius="0.05"', 'radius="1e200"', MalformedFile, "radius of <sphere> is past the limit"),
        ("<robot ", '<!DOCTYPE robot [<!ENTITY a "b">]><robot ', MalformedFile, "XML entities"),
        pytest.param("</robot>", "<a/>" * 500_000, MalformedFile, "500,000 XML tags", id="tags"),
        pytest.param("</robot>", "<link/>" * 1000 + "</robot>", MalformedFile, "1,000 links", id="links"),
        pytest.param("</link>", "<collision/>" * 1000 + "</link>", MalformedFile, "1,000 <coll", id="shapes"),
        ('name="toy">', 'name="toy" version="1.1">', Unsupported, "only URDF 1.0"),
        ("<origin ", '<origin quat_xyzw="1 0 0 0" ', Unsupported, "as rpy"),
        ('radius="0.05"', 'raduis="1"', MalformedFile, "lacks 'radius'"),
        ("0 0 0.2", "0, 0, 0.2", MalformedFile, "joint j1.*3 finite numbers"),
        (BALL, '<capsule radius="1" length="1"/>', Unsupported, "capsule"),
        (BALL, BALL * 2, MalformedFile, "exactly one shape"),
        (BALL, '<mesh filename="package://absent/a.stl"/>', MalformedFile, "link l0.*absent/a.stl"),
        ("collision>", "visual>", InvalidInput, "no <collision>"),
        ('"fixed"', '"floating"', Unsupported, "joint mount.*floating"),
        (LIMIT, "", MalformedFile, "joint j1: <limit> is missing"),
        (LIMIT, LIMIT + '<axis xyz="0 0 0"/>', MalformedFile, "axis is zero"),
        ('velocity="3"', 'velocity="0"', InvalidInput, "j1: no velocity limit"),
        ('effort="4"', 'effort="-4"', MalformedFile, "negative"),
        ('<parent link="l1"/>', '<parent link="l9"/>', MalformedFile, "no link 'l9'; choose from l0"),
        ('<parent link="l0"/>', '<parent link="l2"/>', MalformedFile, "loop"),
        ('<child link="thumb"/>', '<child link="finger"/>', MalformedFile, "two joints"),
        ("</robot>", '<link name="stray"/></robot>', MalformedFile, "one root link; found l0, stray"),
        ('name="j2"', 'name="j1"', MalformedFile, "more than one joint"),
        ('mimic joint="left"', 'mimic joint="j2"', Unsupported, "right mimics j2"),
        ('mimic joint="left"', 'mimic joint="lift"', MalformedFile, "no joint 'lift'"),
        ('mimic joint="left"', 'mimic joint="right"', MalformedFile, "loop"),
    ],
)
def test_a_faulty_urdf_is_refused(old, new, error, text):
    with pytest.raises(error, match=text):
        toy(URDF.replace(old, new))


@pytest.mark.parametrize(
    ("members", "options", "error", "text"),
    [
        ('<group name="arm"/><link name="thumb"/><link name="finger"/>', {}, Unsupported, "right mimics"),
        ("", {"group": "j1,j9"}, UnknownName, "no joint 'j9'"),
        ('<joint name="j9"/>', {}, MalformedFile, "SRDF, group g: no joint 'j9'"),
        ('<group name="g"/>', {}, MalformedFile, "contains itself"),
        ("", {}, Unsupported, "no single chain"),
        ("", {"group": "leg"}, UnknownName, "choose from arm, g"),
        ('<group name="arm"/>', {"tool": "l1"}, InvalidInput, "not carried"),
        ('<group name="arm"/>', {"tool": "tcp"}, UnknownName, "no link 'tcp'"),
    ],
)
def test_a_group_that_cannot_be_planned_is_refused(members, options, error, text):
    with pytest.raises(error, match=text):
        toy(srdf=f'{ARM_GROUP}<group name="g">{members}</group>', **{"group": "g"} | options)


def test_limits_override_the_urdf_unless_switched_off():
    entry = {"max_position": 1.5, "has_velocity_limits": False, "max_velocity": 0, "max_jerk": "1e3"}
    document = with_j1(**entry, max_deceleration=-2) | {"default_velocity_scaling_factor": 0.1}
    limits = toy(limits={"/**": {"ros__parameters": {"robot_description_planning": document}}}).limits
    assert limits.upper.tolist() == [1.5, 2, 2]
    assert limits.velocity.tolist() == [3, 3, 3]
    assert limits.acceleration.tolist() == [2, 5, 5]
    assert limits.jerk.tolist() == [1000, np.inf, np.inf]
    assert limits.flange_speed == np.inf


@pytest.mark.parametrize(
    ("limits", "text"),
    [
        (with_j1(max_deceleration=0), "j1: the acceleration limit is zero"),
        (with_j1(max_velocty=1), "j1: no key 'max_velocty'.*max_velocity"),
        (with_j1(max_velocity=0), "max_velocity must be positive"),
        (with_j1(max_velocity="1,5"), "j1: max_velocity must be a number, not '1,5'"),
        (with_j1(max_velocity=10**400), "must be a number"),
        (with_j1(has_jerk_limits=True), "max_jerk is missing"),
        (with_j1(has_jerk_limits="maybe"), "true or false"),
        (with_j1(min_position=3), "is empty"),
        (with_j1(velocity_envelope={"gain": 1}), "velocity_envelope: min_position is missing"),
        ({"joint_limits": {"j7": {}}}, "no joint 'j7'; choose from j1"),
        ({"joint_limits": ["j1"]}, "expected a mapping"),
        (LIMITS | {"flange": {"link": "l8", "max_speed": 1}}, "no link 'l8'"),
    ],
)
def test_faulty_limits_are_refused(limits, text):
    with pytest.raises(InvalidInput, match=text):
        toy(limits=limits)


@pytest.mark.parametrize("way", ["parents", "packages", "AMENT_PREFIX_PATH", "ROS_PACKAGE_PATH"])
def test_package_meshes_are_found(tmp_path, monkeypatch, way):
    package = tmp_path / "share/toy_description"
    package.mkdir(parents=True)
    trimesh.creation.box([10, 20, 30]).export(package / "part.stl")
    urdf = (package if way == "parents" else tmp_path) / "toy.urdf"
    mesh = '<mesh filename="package://toy_description/part.stl" scale="0.001 -0.001 0.002"/>'
    urdf.write_text(URDF.replace(BALL, mesh, 1))
    (limits := tmp_path / "limits.yaml").write_text(yaml.safe_dump(LIMITS))
    if way.isupper():
        monkeypatch.setenv(way, str(tmp_path if way == "AMENT_PREFIX_PATH" else package.parent))
    robot = Robot.from_files(urdf, limits=limits, packages=[package] if way == "packages" else [])
    assert np.ptp(robot.geometry["l0"].hulls[0], axis=0) == pytest.approx([0.01, 0.02, 0.06])


def test_an_unreadable_mesh_is_named(tmp_path):
    (mesh := tmp_path / "pointer.stl").write_text("not a mesh")
    with pytest.raises(MalformedFile, match=r"pointer\.stl: not a mesh"):
        toy(URDF.replace(BALL, f'<mesh filename="file://{mesh}"/>'))


@pytest.mark.parametrize("limits_name", ["toy_joint_limits.yaml", "joint_limits.yaml"])
def test_load_takes_the_files_beside_a_urdf(tmp_path, limits_name):
    (tmp_path / "toy.urdf").write_text(f'\n<?xml version="1.0"?>\n{URDF}', "utf-8-sig", newline="\r\n")
    (tmp_path / "toy.srdf").write_text(f'<robot name="toy">{ARM_GROUP}</robot>')
    (tmp_path / limits_name).write_text(yaml.safe_dump(LIMITS))
    assert Robot.load(tmp_path / "toy.urdf").groups == {"arm"}
