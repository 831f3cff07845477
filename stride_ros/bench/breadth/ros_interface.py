"""Time a query through `planner_node`, from an rclpy client."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from moveit_msgs.msg import MotionPlanRequest, MoveItErrorCodes, PlanningScene
from moveit_msgs.srv import ApplyPlanningScene, GetMotionPlan
from sensor_msgs.msg import JointState, PointCloud2
from std_srvs.srv import Trigger
from stride_interfaces.action import PlanTask, PlanTrajectory
from stride_interfaces.msg import Objective

from stride_ros.bench.breadth.cases import CAMERA, TASK_FILE, BreadthQuery
from stride_ros.bench.breadth.interfaces import Times, timed
from stride_ros.bench.breadth.ros_client import RosClient
from stride_ros.formats.request.request_writer import write_request
from stride_ros.formats.scene.scene_writer import write_scene
from stride_ros.nodes.clouds import write_points
from stride_ros.nodes.messages import from_dict
from stride_ros.planning.constraints import Upright
from stride_ros.planning.goals import CombinedGoal, JointGoal
from stride_ros.planning.planner import Planner
from stride_ros.robot.robot import Robot

_SUCCESS, _STALE = int(MoveItErrorCodes.SUCCESS), int(MoveItErrorCodes.SENSOR_INFO_STALE)


class RosInterface(ExitStack):
    """Times sending a whole new scene and planning in it, and then planning again in the same scene."""

    _setup: tuple[str, bool, bool] | None = None

    def __call__(self, arm: str, planner: Planner, query: BreadthQuery) -> Times:
        if self._setup != (setup := (arm, query.view is not None, bool(query.task_goal))):
            self.close()
            self._setup = setup
            self._start(*setup, planner.robot)
        client, plan = self._client, self._planning(planner.robot, query)
        scene = from_dict(PlanningScene, write_scene(query.scene))
        send: Callable[[], object] = partial(
            client.call, ApplyPlanningScene, "apply_planning_scene", scene=scene
        )
        if query.view is not None:
            self._state.position = query.request.start
            send()
            client.call(Trigger, "clear_map")
            client.until(lambda: plan() == _STALE)  # The last query's cloud is gone.
            cloud = write_points(query.view.reshape(-1, 3), "camera", 0)
            cloud.header.stamp = client.node.get_clock().now().to_msg()
            send = partial(self._camera.publish, cloud)

        def first() -> bool:
            send()
            code = plan()
            # A plan waits a second for its cloud, which a busy machine can take longer to map.
            return (plan() if code == _STALE else code) == _SUCCESS

        return {"ROS": timed(first), "ROS again": timed(lambda: plan() == _SUCCESS)}

    def _start(self, arm: str, has_camera: bool, has_task: bool, robot: Robot) -> None:
        self._client = client = self.enter_context(RosClient())
        task = {"task_file": TASK_FILE} if has_task else {}
        client.start("planner_node", robot=arm, use_cloud=has_camera, max_cloud_age=10.0, **task)
        # The first call of each kind waits for discovery.
        client.act(PlanTrajectory, "plan_trajectory")
        client.act(PlanTask, "plan_task")
        client.call(ApplyPlanningScene, "apply_planning_scene")
        client.call(GetMotionPlan, "plan_kinematic_path")
        if has_camera:
            mount = " ".join(map(str, (robot.base_frame, *CAMERA.position, *CAMERA.quat_xyzw)))
            client.start("canonicalizer_node", robot=arm, mounts=[mount], unseen="free")
            self._state = JointState(name=robot.joint_names, position=[0.0] * len(robot.joint_names))
            states = client.node.create_publisher(JointState, "joint_states", 10)
            client.node.create_timer(0.02, lambda: states.publish(self._state))
            self._camera = client.node.create_publisher(PointCloud2, "camera/points", 1)
            client.until(
                lambda: self._camera.get_subscription_count() and states.get_subscription_count() > 1
            )

    def _planning(self, robot: Robot, query: BreadthQuery) -> Callable[[], int]:
        """A function that sends the query's goal, and returns the result's code."""
        client, request = self._client, query.request
        if query.task_goal:
            task = {"goal": query.task_goal, "start_named_state": "ready"}
            return lambda: int(client.act(PlanTask, "plan_task", **task).code)
        if request.held or len(request.goals) > 1:  # Only MoveIt's request can hold these.
            message = from_dict(MotionPlanRequest, write_request(request, robot))
            call = partial(client.call, GetMotionPlan, "plan_kinematic_path", motion_plan_request=message)
            return lambda: int(call().motion_plan_response.error_code.val)
        fields = _goal_fields(query)
        return lambda: int(client.act(PlanTrajectory, "plan_trajectory", **fields).code)


def _goal_fields(query: BreadthQuery) -> dict[str, Any]:
    request, goal = query.request, query.request.goals[0]
    fields: dict[str, Any] = {key: getattr(request, key) for key in ("velocity_scale", "timeout")}
    fields |= {key: line.shift for key in ("retreat", "approach") if (line := getattr(request, key))}
    fields |= {"start_joint_positions": request.start, "best": query.best}
    fields["objectives"] = [from_dict(Objective, entry) for entry in query.objectives]
    if isinstance(request.keep, Upright):
        fields["max_tilt"] = request.keep.max_tilt
    if isinstance(goal, JointGoal):
        return fields | {"joint_positions": goal.positions}
    assert not isinstance(goal, CombinedGoal)
    return fields | {"position": goal.position, "quat_xyzw": goal.quat_xyzw}
