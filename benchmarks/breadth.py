"""`stride bench breadth`, with ROS as a third interface and a UR5. docs/breadth.md says how to run it."""

import argparse
import gc
import io
import shutil
import sys
import tempfile
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("test/helpers",)]

from ros_harness import Code, connected  # isort: skip
import moveit_messages as mm
import ur5
from moveit_msgs.msg import MotionPlanRequest, PlanningScene
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger
from stride_interfaces.action import PlanTask
from stride_interfaces.msg import Objective

from stride_ros import JointGoal
from stride_ros.bench.breadth import suite
from stride_ros.bench.breadth.cases import CAMERA, TASK_FILE, features_matching
from stride_ros.bench.breadth.interfaces import command, library, timed
from stride_ros.formats.request.request_writer import write_request
from stride_ros.formats.scene.scene_writer import write_scene
from stride_ros.nodes.clouds import write_points
from stride_ros.nodes.messages import from_dict
from stride_ros.plotting.figure import write_figure


class Ros(ExitStack):
    """A client's time from sending a whole new scene to the plan's result; then for the plan alone."""

    kind = None

    def __call__(self, arm, planner, query):
        if self.kind != (kind := (arm, query.view is not None, bool(query.task_goal))):
            self.close()
            self.kind = kind
            self.start(*kind, planner.robot)
        client, robot, request = self.client, planner.robot, query.request
        scene, wanted = write_scene(query.scene), write_request(request, robot)
        scene = from_dict(PlanningScene, scene)
        if query.task_goal:
            plan = self.by_task(query.task_goal)
        elif request.held or len(request.goals) > 1:  # Only MoveIt's request can hold these.
            plan = self.by_service(from_dict(MotionPlanRequest, wanted))
        else:
            plan = self.by_action(query)
        if query.view is None:
            return {"ROS": timed(lambda: mm.apply(client, scene) and plan()), "ROS again": timed(plan)}
        cloud = write_points(query.view.reshape(-1, 3), "camera", 0)
        with client.publishing(dict(zip(robot.joint_names, request.start, strict=True))):
            mm.apply(client, scene)
            client.call(Trigger, "clear_map")
            client.pause(0.2)
            cloud.header.stamp = client.node.get_clock().now().to_msg()
            # A plan waits a second for its cloud, which a busy machine can take longer to map.
            first = timed(lambda: self.camera.publish(cloud) or plan() or plan())
            return {"ROS": first, "ROS again": timed(plan)}

    def start(self, arm, sees, has_task, robot):
        task = {"task_file": TASK_FILE} if has_task else {}
        node = connected(robot=arm, use_cloud=sees, max_cloud_age=10.0, **task)
        self.client = client = self.enter_context(node)
        client.action_client(PlanTask, "plan_task")
        client.plan()  # The first call of each kind waits for discovery.
        mm.apply(client, PlanningScene())
        mm.plan(client, MotionPlanRequest())
        if sees:
            mount = " ".join(map(str, (robot.base_frame, *CAMERA.position, *CAMERA.quat_xyzw)))
            client.start("canonicalizer_node", robot=arm, mounts=[mount], unseen="free").await_log("Ready")
            self.camera = client.node.create_publisher(PointCloud2, "camera/points", 1)
            client.until(self.camera.get_subscription_count)

    def by_service(self, message):
        return lambda: mm.plan(self.client, message).error_code.val == Code.SUCCESS

    def by_task(self, goal):
        client, fields = self.client, {"goal": goal, "start_named_state": "ready"}
        return lambda: (
            client.finish(client.begin(PlanTask, "plan_task", **fields)).result.code == Code.SUCCESS
        )

    def by_action(self, query):
        request, goal = query.request, query.request.goals[0]
        fields = {key: getattr(request, key) for key in ("velocity_scale", "timeout")}
        fields |= {key: line.shift for key in ("retreat", "approach") if (line := getattr(request, key))}
        fields |= {"start_joint_positions": request.start, "best": query.best}
        fields |= {"objectives": [from_dict(Objective, entry) for entry in query.objectives]}
        if request.keep:
            fields["max_tilt"] = request.keep.max_tilt
        if isinstance(goal, JointGoal):
            fields["joint_positions"] = goal.positions
        else:
            fields |= {"position": goal.position, "quat_xyzw": goal.quat_xyzw}
        return lambda: self.client.plan(**fields).code == Code.SUCCESS


def ur5_files(folder):
    """The URDF, with its SRDF and limits beside it."""
    ur5.ur5_robot(folder)
    shutil.copy(ur5.UR5_SRDF, folder / "ur5.srdf")
    (folder / "ur5.urdf").write_text(ur5.UR5_URDF.read_text().replace("package://", f"{ur5.SHARE}/"))
    return str(folder / "ur5.urdf")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="only the features whose names hold this")
    parser.add_argument("--plot", help="draw the figures in this file")
    arguments = parser.parse_args()
    gc.freeze()  # As `stride` does.
    with (
        tempfile.TemporaryDirectory() as folder,
        redirect_stdout(io.StringIO()),
        Ros() as ros,
    ):  # Nodes' logs.
        arms = suite.ARMS | {"ur5": ur5_files(Path(folder))}
        rows = list(suite.run(features_matching(arguments.only), arms, [library, ros, command]))
    print(suite.table(rows))
    if arguments.plot:
        write_figure(arguments.plot, suite.figure(rows))


if __name__ == "__main__":
    main()
