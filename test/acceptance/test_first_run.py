"""The manual's first run on hardware, step by step, on the real joint_trajectory_controller."""

from franka_cell import SPEED_LIMIT, Cell, Code  # isort: skip

import numpy as np
import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.time import Time
from real_programs import bundled_description, franka_description
from ros_problems import READY
from tf2_ros import Buffer, TransformListener

POST = {
    "id": "post",
    "primitives": [{"type": "box", "dimensions": [0.1, 0.1, 0.55]}],
    "primitive_poses": [{"position": [0.6, 0, 0.275]}],
}
DESCRIPTIONS = {
    "fr3": ("fr3", bundled_description, {}),
    "panda": ("panda", bundled_description, {}),
    "franka_description": ("fr3", franka_description, {}),
    "franka_description with_sc": ("fr3", franka_description, {"with_sc": "true"}),
}


@pytest.mark.parametrize(("robot", "describe", "options"), DESCRIPTIONS.values(), ids=DESCRIPTIONS)
def test_the_first_goals_after_ready_are_carried_out(tmp_path, robot, describe, options):
    with Cell(tmp_path, robot) as cell:
        cell.start_driver(describe(robot, **options))
        (scene := tmp_path / "cell.yaml").write_text(yaml.safe_dump({"world": {"collision_objects": [POST]}}))
        cell.start_stride(scene=scene, max_speed=0.5)
        assert np.ptp([state.feedback.positions for state in cell.states], axis=0).max() < 1e-3

        wrist = {"joint_names": cell.joints[6:], "joint_positions": [0.5]}
        cell.move(**wrist)
        cell.watch(0)
        assert cell.positions == pytest.approx([*READY[:6], 0.5], abs=0.01)
        assert cell.plan(named_state="ready").code == Code.SUCCESS
        assert cell.stays_still()

        # robot_state_publisher works out the tool's pose by itself.
        TransformListener(frames := Buffer(), cell.node)
        for side in 0.35, -0.35:
            cell.move(position=[0.5, side, 0.2], quat_xyzw=[1.0, 0.0, 0.0, 0.0])
            query = f"{robot}_link0", f"{robot}_hand_tcp", Time.from_msg(cell.node.get_clock().now().to_msg())
            cell.until(lambda query=query: frames.can_transform(*query))
            tool = frames.lookup_transform(*query).transform
            place = tool.translation.x, tool.translation.y, tool.translation.z
            assert place == pytest.approx((0.5, side, 0.2), abs=0.005)
            assert abs(tool.rotation.x) == pytest.approx(1, abs=1e-3)
        assert abs(cell.record("velocities")[1]).max() <= 0.5 * SPEED_LIMIT
        cell.assert_no_jump()

        assert cell.plan(position=[0.6, 0.0, 0.3], execute=True).code != Code.SUCCESS  # In the post
        assert cell.plan(position=[0.5, 0.3, -0.1], execute=True).code != Code.SUCCESS  # Under the base
        assert cell.stays_still()
        with cell.listening(DiagnosticArray, "/diagnostics") as heard:
            cell.until(
                lambda: any(s.message == "ready" and "executor" in s.name for m in heard for s in m.status)
            )
        assert "ERROR" not in cell.launch.log
