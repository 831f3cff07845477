"""Plan with Stride in moveit_py's scene, and have moveit_py execute the result. THE ARM MOVES.

Start planner_node in the namespace /stride. Launch this script as any moveit_py node, with your MoveIt
configuration as its parameters. It does not import Stride, so it needs no NumPy 2.
"""

import rclpy
from moveit_msgs.action import MoveGroup
from moveit_msgs.msg import Constraints, JointConstraint, MoveItErrorCodes
from rclpy.action import ActionClient

GROUP, TARGET = "panda_arm", {"panda_joint1": 0.5}
PATIENCE = 30.0  # [s]


def stride_goal(scene, group, target):
    """A goal that only plans, at a tenth of full speed, from the state in a PlanningScene message."""
    goal = MoveGroup.Goal()
    goal.planning_options.plan_only = True
    goal.planning_options.planning_scene_diff = scene
    goal.request.group_name = group
    goal.request.max_velocity_scaling_factor = goal.request.max_acceleration_scaling_factor = 0.1
    joints = [JointConstraint(joint_name=name, position=position) for name, position in target.items()]
    goal.request.goal_constraints = [Constraints(joint_constraints=joints)]
    return goal


def plan(node, goal, action="/stride/move_action"):
    """Stride's answer, as a moveit_msgs/RobotTrajectory."""

    def wait(future):
        rclpy.spin_until_future_complete(node, future, timeout_sec=PATIENCE)
        if not future.done():
            raise SystemExit("planner_node did not answer")
        return future.result()

    client = ActionClient(node, MoveGroup, action)
    if not client.wait_for_server(PATIENCE):
        raise SystemExit(f"nothing serves {action}; start planner_node")
    result = wait(wait(client.send_goal_async(goal)).get_result_async()).result
    if result.error_code.val != MoveItErrorCodes.SUCCESS:
        raise SystemExit(f"Stride found no motion: {result.error_code}")
    return result.planned_trajectory


def main():
    from moveit.core.robot_trajectory import RobotTrajectory
    from moveit.planning import MoveItPy

    rclpy.init()
    moveit, node = MoveItPy(node_name="moveit_py"), rclpy.create_node("stride_client")
    monitor = moveit.get_planning_scene_monitor()
    with monitor.read_only() as scene:
        goal = stride_goal(scene.planning_scene_message, GROUP, TARGET)
    message = plan(node, goal)

    trajectory = RobotTrajectory(moveit.get_robot_model())
    trajectory.joint_model_group_name = GROUP
    with monitor.read_only() as scene:
        trajectory.set_robot_trajectory_msg(scene.current_state, message)
    # Do not retime it: what Stride certified is the curve through these points at these times.
    moveit.execute(trajectory, controllers=[])  # On Humble: moveit.execute(GROUP, trajectory, True)


if __name__ == "__main__":
    main()
