"""Time a query through the nodes, from an rclpy client."""

from __future__ import annotations

import time
from array import array
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from moveit_msgs.msg import MoveItErrorCodes, PlanningScene
from moveit_msgs.srv import ApplyPlanningScene
from sensor_msgs.msg import CameraInfo, Image, JointState, PointCloud2
from std_srvs.srv import Trigger
from stride_interfaces.action import PlanTrajectory

from stride_ros.bench.breadth.interfaces import Times
from stride_ros.bench.breadth.jobs import TASK_FILE, Motion, ProcessPath, Steps, TaskGoal
from stride_ros.bench.breadth.loops import HOME, UNDER_WAY, ChangeOfGoal
from stride_ros.bench.breadth.query import BreadthQuery, timed
from stride_ros.bench.breadth.ros_client import RosClient
from stride_ros.bench.breadth.ros_jobs import ACTIONS, SERVICES, sender
from stride_ros.bench.breadth.views import MOUNT, UNSEEN, BagView, CloudView, View
from stride_ros.formats.scene.octomaps import OCTOMAP_NAME
from stride_ros.formats.scene.scene_writer import write_object, write_octomap, write_scene
from stride_ros.nodes.clouds import write_image, write_points
from stride_ros.nodes.messages import from_dict
from stride_ros.planning.planner import Planner
from stride_ros.robot.robot import Robot
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import moved

_SUCCESS, _STALE = int(MoveItErrorCodes.SUCCESS), int(MoveItErrorCodes.SENSOR_INFO_STALE)
_TOPICS = {
    CloudView: {"camera/points": PointCloud2},
    View: {"camera/depth": Image, "camera/camera_info": CameraInfo},
}
_STREAMED = 0.3  # s of poses, from which the node takes an object's velocity


class _Setup(NamedTuple):
    arm: str
    prior: str
    view: type[View] | None
    has_task: bool
    executes: bool


class RosInterface(ExitStack):
    """Times sending a whole new scene and planning in it, and then planning again in the same scene."""

    _setup: _Setup | None = None

    def __call__(self, arm: str, planner: Planner, query: BreadthQuery) -> Times:
        job, view = query.job, query.view
        is_served = isinstance(job, Motion | Steps | ProcessPath | TaskGoal | ChangeOfGoal)
        if not is_served or isinstance(view, BagView) or (isinstance(job, Motion) and job.shown):
            return {}
        kinds = isinstance(job, TaskGoal), isinstance(job, ChangeOfGoal)
        if self._setup != (setup := _Setup(arm, query.prior, type(view) if view else None, *kinds)):
            self.close()
            self._setup = setup
            self._start(setup, planner.robot)
        send = self._applying(_scene_message(query.scene))
        if isinstance(job, ChangeOfGoal):
            return self._change_goal(send, job)
        plan = sender(self._client, planner.robot, job)
        if view:
            send()
            send = self._showing(view, plan)
        elif query.scene.moving:
            send()
            send = self._streamed(query.scene)

        def first() -> bool:
            send()
            code = plan()
            # A plan waits a second for its cloud, which a busy machine can take longer to map.
            return (plan() if code == _STALE else code) == _SUCCESS

        return {"ROS": timed(first), "ROS again": timed(lambda: plan() == _SUCCESS)}

    def _start(self, setup: _Setup, robot: Robot) -> None:
        self._client = client = self.enter_context(RosClient())
        arm, task = {"robot": setup.arm}, {"task_file": TASK_FILE} if setup.has_task else {}
        client.start(
            "planner_node", prior=setup.prior, use_cloud=bool(setup.view), max_cloud_age=10.0, **arm, **task
        )
        if setup.executes:
            client.start("sim_arm_node", **arm)
            client.start("executor_node", simulated=True, **arm)
        if setup.view:
            topics, mounts = _TOPICS[setup.view], [f"{robot.base_frame} {MOUNT}"]
            client.start("canonicalizer_node", cameras=[*topics][:1], mounts=mounts, unseen=UNSEEN, **arm)
        # The first call of each kind waits for discovery.
        for name, action in ACTIONS.items():
            client.act(action, name)
        for name, service in (SERVICES | {"apply_planning_scene": ApplyPlanningScene}).items():
            client.call(service, name)
        if setup.executes:
            stay = partial(client.act, PlanTrajectory, "plan_trajectory", named_state=HOME, execute=True)
            client.until(lambda: stay().code == _SUCCESS)
        if setup.view:
            self._state = JointState(name=robot.joint_names, position=[0.0] * len(robot.joint_names))
            states = client.node.create_publisher(JointState, "joint_states", 10)
            client.node.create_timer(0.02, lambda: states.publish(self._state))
            self._camera = [client.node.create_publisher(kind, name, 1) for name, kind in topics.items()]
            client.until(lambda: all(each.get_subscription_count() for each in self._camera))
            client.until(lambda: states.get_subscription_count() > 1)

    def _applying(self, message: dict[str, Any]) -> Callable[[], object]:
        scene = from_dict(PlanningScene, message)
        return partial(self._client.call, ApplyPlanningScene, "apply_planning_scene", scene=scene)

    def _showing(self, view: View, plan: Callable[[], int]) -> Callable[[], object]:
        """Clear the map, and return what publishes the view."""
        self._state.position = list(view.joints.values())
        self._client.call(Trigger, "clear_map")
        self._client.until(lambda: plan() == _STALE)  # The last query's cloud is gone.
        now = self._client.node.get_clock().now().nanoseconds
        if isinstance(view, CloudView):
            messages: Any = [write_points(view.image.points().reshape(-1, 3), "camera", now)]
        else:
            messages = write_image(view.image, "camera", now)
        pairs = list(zip(self._camera, messages, strict=True))[::-1]  # An image's calibration goes first.
        return lambda: [publisher.publish(message) for publisher, message in pairs]

    def _streamed(self, scene: Scene) -> Callable[[], object]:
        """Send the poses that lead up to the scene's, and return what sends the next."""
        now = time.monotonic() + _STREAMED

        def poses() -> Callable[[], object]:
            since, objects = time.monotonic() - now, []
            for item in filter(lambda item: item.moving, scene.obstacles):
                shift = Pose(since * np.array(item.velocity))
                objects.append(write_object(item.name, item.frame, [moved(s, shift) for s in item.shapes]))
            diff = {"is_diff": True}
            return self._applying(diff | {"robot_state": diff, "world": {"collision_objects": objects}})

        while time.monotonic() < now:
            poses()()
            time.sleep(_STREAMED / 12)
        return poses()

    def _change_goal(self, send: Callable[[], object], job: ChangeOfGoal) -> Times:
        """Each time ends when the goal's feedback says that the arm is moving for it."""
        client, results = self._client, []

        def moving(**fields: object) -> bool:
            stages: list[str] = []
            fields |= {"execute": True, "replan": True, "preempt": True}
            results.append(
                client.begin(PlanTrajectory, "plan_trajectory", lambda f: stages.append(f.stage), **fields)
            )
            client.until(lambda: "moving" in stages or results[-1].done())
            return "moving" in stages

        first = timed(lambda: send() and moving(joint_positions=job.goal.positions))
        time.sleep(UNDER_WAY)
        again = timed(lambda: moving(named_state=HOME))
        client.until(lambda: all(each.done() for each in results))
        return {"ROS": first, "ROS again": again}


def _scene_message(scene: Scene) -> dict[str, Any]:
    message = write_scene(scene)
    for item in filter(lambda item: item.name == OCTOMAP_NAME, scene.obstacles):
        message["world"]["octomap"] = write_octomap(item.frame, item.shapes, partial(array, "b"))
    return message
