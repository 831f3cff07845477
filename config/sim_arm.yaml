# sim_arm_node's parameters in demo.launch.py, at their defaults. docs/reference/parameters.md describes them.
# Faults are switched on while it runs:
#   ros2 param set /stride_demo/sim_arm_node blocked_joint panda_joint2
/**:
  ros__parameters:
    # Whose joint_trajectory_controller to act as: humble or jazzy
    distro: jazzy
    # Whether to publish tf and robot_description. RViz needs them.
    publish_frames: true
    # The width of an object between the open fingers, or 0 for none [m]
    object_width: 0.0
    # Its mass, which the arm feels but is not told of [kg]
    object_mass: 0.0
    # Where the joints start [rad]; by default the ready pose
    # start_positions: [0.0, -0.785, 0.0, -2.356, 0.0, 1.571, 0.785]
