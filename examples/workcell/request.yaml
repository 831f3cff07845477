# A moveit_msgs/MotionPlanRequest for a Panda: out of the rack, and past the divider to above the bin.
start_state:
  joint_state:
    name: [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6, panda_joint7]
    position: [-0.112, 0.549, 1.15, -2.023, 2.155, 2.509, 1.09]

# With no link named, the goal is for the tool.
goal_constraints:
  - position_constraints:
      - constraint_region:
          primitives: [{type: sphere, dimensions: [0.001]}]
          primitive_poses: [{position: [0.5, -0.4, 0.22]}]
    orientation_constraints:
      - orientation: [1, 0, 0, 0]  # x, y, z, w
        absolute_x_axis_tolerance: 0.001
        absolute_y_axis_tolerance: 0.001
        absolute_z_axis_tolerance: 0.001
