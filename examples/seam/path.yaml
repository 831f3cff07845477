# A request of moveit_msgs/GetCartesianPath: lay a bead of glue around a rectangle, without a stop.
start_state:
  joint_state:
    name: [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6, panda_joint7]
    position: [0, -0.3, 0, -2.2, 0, 1.9, 0.785]

# In the moved link's own frame, each waypoint is a step from the one before. In any other, it is a pose.
header: {frame_id: panda_hand_tcp}
waypoints:
  - position: [0.1, 0, 0]
  - position: [0, 0.15, 0]
  - position: [-0.1, 0, 0]
  - position: [0, -0.15, 0]

# Stride's own keys.
speed: 0.05  # m/s
tolerance: 0.001  # m
free_roll: true
