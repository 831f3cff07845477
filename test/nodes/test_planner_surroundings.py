"""planner_node among other nodes, and without the packages that it can do without."""

import os

from described_arms import published_urdf
from ros_harness import Client, Code, started
from ros_nodes import needs, refusal
from ros_problems import ACROSS, JOINTS, LEFT, READY
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from stride_interfaces.action import PlanTrajectory

from stride_ros.nodes.qos import LATCHED
from stride_ros.nodes.scene.subscriber import SceneSubscriber


def test_it_plans_without_moveit_msgs_control_msgs_or_tf2(tmp_path):
    hidden = ["moveit_msgs", "control_msgs", "octomap_msgs", "tf2_msgs", "tf2_ros"]
    (tmp_path / "sitecustomize.py").write_text(f"import sys\nsys.modules.update(dict.fromkeys({hidden}))\n")
    env = os.environ | {"PYTHONPATH": f"{tmp_path}:{os.environ.get('PYTHONPATH', '')}"}
    with Client() as client, started({}, namespace=client.namespace, env=env) as server:
        client.processes["planner_node"] = server
        client.action = client.action_client(PlanTrajectory, "plan_trajectory")
        assert client.plan(**ACROSS).code == Code.SUCCESS
        assert "moveit_msgs is not installed" in server.log


def test_a_handless_fr3_from_robot_description_on_simulated_time():
    names, now = [name.replace("panda", "left_fr3") for name in JOINTS], Clock()
    now.clock.sec = 100
    with Client() as client:
        urdf = String(data=published_urdf("fr3", "left_fr3_", hand=False))
        client.node.create_publisher(String, "robot_description", LATCHED).publish(urdf)
        client.start("planner_node", {"/clock": "clock"}, robot="description", use_sim_time=True)
        client.action = client.action_client(PlanTrajectory, "plan_trajectory")
        state = JointState(name=names, position=READY)
        state.header.stamp.sec = 100
        for topic, message in ("clock", now), ("joint_states", state):
            publisher = client.node.create_publisher(type(message), topic, 1)
            client.node.create_timer(0.02, lambda p=publisher, m=message: p.publish(m))
            client.until(publisher.get_subscription_count)
        client.sync()
        result = client.plan(named_state="folded")
        assert (result.code, result.trajectory.joint_names) == (Code.SUCCESS, names)
        assert "fingers" not in result.message
        assert "0.5445" in client.plan(joint_names=names[5:6], joint_positions=[0.3]).message
        now.clock.sec = 110
        client.until(lambda: client.plan(named_state="folded").code == Code.ROBOT_STATE_STALE)


def test_it_will_not_follow_itself():
    needs("moveit_msgs")
    assert "own namespace" in refusal({"follow_namespace": "/cell"}, namespace="/cell")


class MoveGroupStandIn:
    """Publishes its diffs as move_group does: once each, to whoever is there."""

    def __init__(self, node, scene):
        from moveit_msgs.msg import PlanningScene
        from moveit_msgs.srv import GetPlanningScene

        self.scene, self.masks, self._node = scene, [], node
        self.diffs = node.create_publisher(PlanningScene, "moveit/monitored_planning_scene", 100)
        self._service = node.create_service(GetPlanningScene, "moveit/get_planning_scene", self._answer)

    def _answer(self, request, response):
        self.masks.append(request.components.components)
        response.scene = self.scene
        return response

    def destroy(self):
        self._node.destroy_publisher(self.diffs)
        self._node.destroy_service(self._service)


def test_it_follows_a_move_groups_scene():
    needs("moveit_msgs")
    import moveit_messages as mm

    with Client() as client:
        problems = []
        copy = SceneSubscriber(client.node, lambda: problems.append(copy.problem))
        client.start(
            "planner_node", robot="panda", mounting_plane=True, follow_namespace=f"{client.namespace}/moveit"
        )
        client.action = client.action_client(PlanTrajectory, "plan_trajectory")
        assert "move_group's scene is not known" in client.plan(**ACROSS).message
        client.until(lambda: problems)
        assert all(problems)

        assert "Ready" not in client.processes["planner_node"].log

        leader = MoveGroupStandIn(client.node, mm.scene_of(mm.box(), is_diff=False))
        client.until(lambda: len(leader.masks) == 2)
        assert "Ready" in client.processes["planner_node"].log
        assert (leader.masks[0], mm.object_names(client)) == (1023, {"post"})
        assert client.plan(**ACROSS).source in ("diffusion", "search")
        mm.apply(client, mm.scene_of(mm.box("ours", at=(2, 0, 0))))
        leader.diffs.publish(mm.scene_of(mm.box("bin", at=(3, 0, 0))))
        client.until(lambda: mm.object_names(client) == {"post", "ours", "bin"})

        leader.destroy()
        client.until(lambda: client.plan(**ACROSS).code == Code.COLLISION_CHECKING_UNAVAILABLE)
        MoveGroupStandIn(client.node, mm.scene_of(is_diff=False))
        client.until(lambda: client.plan(**ACROSS).source == "direct")
        assert mm.object_names(client) == {"ours"}
        low = client.plan(start_joint_positions=LEFT, joint_positions=[0, 1.7, 0, -1.2, 0, 2.0, 0])
        assert "mounting_plane" in low.message
