"""A node takes its robot from what a driver publishes."""

from described_arms import flange_srdf, published_urdf, with_capsules_only
from ros_harness import Client, Code
from ros_problems import JOINTS, READY
from std_msgs.msg import String
from stride_interfaces.action import PlanTrajectory

from stride_ros.nodes.qos import LATCHED


def test_a_capsule_urdf_with_a_flawed_srdf_plans_over_the_mounting_plane():
    urdf = with_capsules_only(published_urdf("panda", "panda_", masses=False))
    srdf = flange_srdf("panda_", '<group name="eye"><link name="camera"/></group>')
    start = {"start_joint_names": [*JOINTS, "panda_joint8"], "start_joint_positions": [*READY, 0.0]}
    with Client() as client:
        for topic, text in ("robot_description", urdf), ("robot_description_semantic", srdf):
            client.node.create_publisher(String, topic, LATCHED).publish(String(data=text))
        client.start("planner_node", robot="description", mounting_plane=True)
        client.action = client.action_client(PlanTrajectory, "plan_trajectory")
        down = {"quat_xyzw": [1.0, 0.0, 0.0, 0.0], **start}
        assert client.plan(position=[0.5, 0.0, 0.03], **down).code == Code.SUCCESS
        assert "mounting_plane" in client.plan(position=[0.5, 0.0, -0.03], **down).message
        folded = client.plan(joint_names=[JOINTS[3], JOINTS[5]], joint_positions=[-2.8, 1.2], **start)
        assert (folded.code, "self-collision reflex" in folded.message) == (Code.GOAL_IN_COLLISION, True)
        assert "tool link is panda_hand_tcp" in client.processes["planner_node"].log
