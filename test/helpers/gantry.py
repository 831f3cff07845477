"""A small arm with a sliding joint between turning ones, skew axes and one endless joint."""

from stride_ros import Robot

_JOINTS = (
    ("turn", "continuous", "0 0 0.2", "0 0 1"),
    ("slide", "prismatic", "0.1 0 0.1", "0.6 0 0.8"),
    ("tilt", "revolute", "0.2 0.05 0", "0 1 0"),
    ("roll", "revolute", "0.25 0 0.05", "1 0 0"),
)


def gantry_urdf():
    text = '<robot name="gantry"><link name="l0"/>'
    for n, (name, kind, xyz, axis) in enumerate(_JOINTS, 1):
        span = {"continuous": "", "prismatic": 'lower="-0.1" upper="0.4"'}.get(kind, 'lower="-2" upper="2"')
        text += f"""
        <link name="l{n}">
          <inertial><origin xyz="0.05 0.02 -0.01" rpy="0.1 0.2 0.3"/><mass value="{5 - n}"/>
            <inertia ixx="0.02" iyy="0.03" izz="0.04" ixy="0.001" ixz="0" iyz="0.002"/></inertial>
          <collision><origin xyz="0.05 0 0"/><geometry><box size="0.1 0.04 0.04"/></geometry></collision>
        </link>
        <joint name="{name}" type="{kind}"><parent link="l{n - 1}"/><child link="l{n}"/>
          <origin xyz="{xyz}" rpy="0.1 0 0.2"/><axis xyz="{axis}"/>
          <limit {span} velocity="1.5" effort="200"/></joint>"""
    return text + "</robot>"


def gantry():
    limits = {name: {"has_acceleration_limits": True, "max_acceleration": 4.0} for name, *_ in _JOINTS}
    return Robot.from_text(gantry_urdf(), None, {"joint_limits": limits})
