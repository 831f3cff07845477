"""A torso that lifts and turns, with two arms of six joints, built from boxes."""

from functools import cache
from itertools import combinations

import numpy as np
import oracle

from stride_ros import Planner, Robot

SIDES = {"left": 1, "right": -1}
TOOLS = "left_tool", "right_tool"
ACCELERATION = 5.0
_ARM = (  # The axis of each joint, and the length of its link.
    ("0 0 1", 0.1),
    ("0 1 0", 0.3),
    ("0 1 0", 0.25),
    ("1 0 0", 0.08),
    ("0 1 0", 0.08),
    ("1 0 0", 0.06),
)
READY = (0.1, 0, 0.3, -0.5, 1.2, 0, 0.4, 0, -0.3, -0.5, 1.2, 0, 0.4, 0)


def _link(name, parent, kind, xyz, axis, length, span=2.6, rpy="0 0 0"):
    return f"""
    <link name="{name}">
      <inertial><origin xyz="{length / 2} 0.01 0" rpy="0.1 0.2 0.3"/><mass value="1.5"/>
        <inertia ixx="0.02" iyy="0.03" izz="0.04" ixy="0.001" ixz="0" iyz="0.002"/></inertial>
      <collision><origin xyz="{length / 2} 0 0"/>
        <geometry><box size="{length - 0.02} 0.04 0.04"/></geometry></collision>
    </link>
    <joint name="{name}_joint" type="{kind}"><parent link="{parent}"/><child link="{name}"/>
      <origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>
      <limit lower="{-span}" upper="{span}" velocity="1.5" effort="400"/></joint>"""


def urdf():
    text = '<robot name="torso"><link name="floor"/>'
    text += _link("lift", "floor", "prismatic", "0 0 0.4", "0 0 1", 0.1, 0.3)
    text += _link("waist", "lift", "revolute", "0 0 0.1", "0 0 1", 0.1, 1.5)
    for side, sign in SIDES.items():
        parent, xyz, rpy = "waist", f"0.05 {0.25 * sign} 0.1", f"{0.1 * sign} 0 0"
        for n, (axis, length) in enumerate(_ARM):
            text += _link(f"{side}{n}", parent, "revolute", xyz, axis, length, rpy=rpy)
            parent, xyz, rpy = f"{side}{n}", f"{length} 0 0", "0 0 0"
        text += f"""<link name="{side}_tool"/><joint name="{side}_tip" type="fixed">
          <parent link="{parent}"/><child link="{side}_tool"/><origin xyz="{xyz}"/></joint>"""
    return text + "</robot>"


def neighbours():
    """The pairs of links that are one or two joints apart along an arm."""
    chains = (["lift", "waist", *(f"{side}{n}" for n in range(6))] for side in SIDES)
    return [pair for c in chains for pair in combinations(c, 2) if c.index(pair[1]) - c.index(pair[0]) <= 2]


def srdf(reason=' reason="User"'):
    chain = '<group name="{}"><chain base_link="{}" tip_link="{}_tool"/></group>'
    text = "".join(
        chain.format(side, "waist", side) + chain.format(f"{side}_torso", "floor", side) for side in SIDES
    )
    text += '<group name="arms"><group name="left"/><group name="right"/></group>'
    text += '<group name="all"><group name="left_torso"/><group name="right"/></group>'
    text += "".join(f'<disable_collisions link1="{a}" link2="{b}"{reason}/>' for a, b in neighbours())
    return f'<robot name="torso">{text}</robot>'


def limits():
    names = ["lift", "waist", *(f"{side}{n}" for side in SIDES for n in range(6))]
    return {"joint_limits": {f"{name}_joint": {"max_acceleration": ACCELERATION} for name in names}}


@cache
def torso(group="all"):
    return Robot.from_text(urdf(), srdf(), limits(), group=group)


@cache
def torso_planner():
    return Planner(torso(), warm_for=())


@cache
def torso_oracle():
    return oracle.read_arm(urdf(), TOOLS, neighbours(), acceleration=np.full(14, ACCELERATION))
