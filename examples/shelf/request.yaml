# A moveit_msgs/MotionPlanRequest: carry a can from the lower compartment to the upper one.
# The straight line between the two ends runs through the shelf.
start_state:
  joint_state:
    name: [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6, panda_joint7,
           panda_finger_joint1]
    position: [0.011, 0.336, -0.461, -2.267, 2.667, 2.027, -1.972, 0.03]
  attached_collision_objects:
    - link_name: panda_hand_tcp
      touch_links: [panda_leftfinger, panda_rightfinger]
      weight: 0.4  # kg: it counts against the torque limits
      object:
        id: can
        primitives: [{type: cylinder, dimensions: [0.12, 0.03]}]
        primitive_poses: [{position: [0, 0, 0.01], orientation: [0, 0.7071, 0, 0.7071]}]

# A pose goal: the tool within 1 mm of a point, and pointing into the shelf to within 0.01 rad.
# For a joint goal, write instead:  - joint_constraints: [{joint_name: panda_joint1, position: 1.2}]
goal_constraints:
  - position_constraints:
      - link_name: panda_hand_tcp
        constraint_region:
          primitives: [{type: sphere, dimensions: [0.001]}]
          primitive_poses: [{position: [0.66, 0.24, 0.52]}]
    orientation_constraints:
      - link_name: panda_hand_tcp
        orientation: [0.7071, 0, 0.7071, 0]  # x, y, z, w
        absolute_x_axis_tolerance: 0.01
        absolute_y_axis_tolerance: 0.01
        absolute_z_axis_tolerance: 0.01

max_velocity_scaling_factor: 1.0
max_acceleration_scaling_factor: 1.0
allowed_planning_time: 5.0  # s
