# executor_node's parameters, at their defaults. docs/reference/parameters.md describes them.
# Edit a copy, keep the key /**, and pass it to franka.launch.py as executor_params:=FILE.
# The launch arguments set robot, controller, gripper_action, joint_state_topics and simulated,
# and max_speed, task_file and demonstration_file if they are given.
/**:
  ros__parameters:
    # The gap that a trajectory must keep [m]. Use the planner's.
    clearance: 0.005

    # True for a position-controlled arm or fake hardware, which has no lag to allow for
    position_control: false
    # If your controller's gains are not Franka's, give them, so that its lag is predicted rightly.
    # stiffness: [600.0, 600.0, 600.0, 600.0, 250.0, 150.0, 50.0]
    # damping: [30.0, 30.0, 30.0, 30.0, 10.0, 10.0, 5.0]

    # How far a joint may be from the first point, and may rest from the last [rad]
    start_tolerance: 0.01
    goal_tolerance: 0.01
    # How far a joint may stray, beyond twice its predicted error [rad]
    tracking_tolerance: 0.03

    # The time allowed for a brake to be found and to reach the controller [s]
    command_delay: 0.05
    # How long the controller, the joint states and planner_node may be silent [s]
    controller_timeout: 0.5
    max_state_age: 0.25
    max_scene_age: 1.0
    # How long the arm may move on while changes of the scene are known to be waiting [s]
    max_scene_backlog: 0.125
