"""The joint states that the driver and joint_state_publisher would publish, faults and all."""

from __future__ import annotations

from rclpy.node import Node
from sensor_msgs.msg import JointState

from stride_ros.nodes.clocks import header_at
from stride_ros.sim.simulator import Simulator

_DEPTH = 10


class JointStatePublisher:
    """The merged topic repeats what was last published on the other two, and invents zeros until then."""

    def __init__(self, node: Node, sim: Simulator) -> None:
        self._sim, self._arm_names = sim, sim.robot.joint_names
        self._names = (*self._arm_names, *sim.robot.other_joints)
        self._rows = [[0.0] * len(self._names) for _ in range(3)]
        self._raw, self._fingers, self._merged = (
            node.create_publisher(JointState, f"{prefix}joint_states", _DEPTH)
            for prefix in ("franka/", "franka_gripper/", "")
        )

    @property
    def positions(self) -> dict[str, float]:
        return dict(zip(self._names, self._rows[0], strict=True))

    def publish_raw(self) -> None:
        arm, faults, count = self._sim.arm, self._sim.faults, len(self._arm_names)
        if faults.stale_states:
            return
        for row, measured in zip(self._rows, (arm.position, arm.velocity, arm.torque), strict=True):
            row[:count] = measured.tolist()
        self._raw.publish(self._message(slice(count), malformed=faults.malformed_states))

    def publish_fingers_and_merged(self) -> None:
        faults, count = self._sim.faults, len(self._arm_names)
        if not faults.silent_fingers:
            fingers = {name: q for gripper in self._sim.grippers for name, q in gripper.positions.items()}
            self._rows[0][count:] = self._sim.robot.other_positions(fingers)
            self._fingers.publish(self._message(slice(count, None), malformed=False))
        part = slice(count if faults.malformed_states else None)
        self._merged.publish(self._message(part, malformed=faults.malformed_states))

    def _message(self, part: slice, malformed: bool) -> JointState:
        position, velocity, effort = (row[part] for row in self._rows)
        names = self._names if malformed else self._names[part]
        return JointState(
            header=header_at(self._sim.time), name=names, position=position, velocity=velocity, effort=effort
        )
