planner_id: CIRC
max_velocity_scaling_factor: 0.2
max_cartesian_speed: 0.25
start_state:
  joint_state:
    name: [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6, panda_joint7]
    position: [0, -0.785, 0, -2.356, 0, 1.571, 0.785]
path_constraints:
  name: interim
  position_constraints: [{constraint_region: {primitive_poses: [{position: [0.33, -0.05, 0.49]}]}}]
goal_constraints:
  - position_constraints:
      - constraint_region:
          primitives: [{type: sphere, dimensions: [0.001]}]
          primitive_poses: [{position: [0.3, -0.1, 0.49]}]
    orientation_constraints: [{orientation: [1, 0, 0, 0], absolute_z_axis_tolerance: 0.01}]
