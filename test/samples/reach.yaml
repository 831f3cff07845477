group_name: arm
planner_id: RRTConnect
num_planning_attempts: 3
allowed_planning_time: 2.5
max_velocity_scaling_factor: 0.5
max_acceleration_scaling_factor: 0
workspace_parameters: {min_corner: [-1, -1, -1], max_corner: [1, 1, 1]}
start_state:
  joint_state:
    name: [shoulder, elbow]
    position: [0, -0.75]
    velocity: [0.004, -0.002]
  attached_collision_objects:
    - link_name: hand
      touch_links: [left_finger, right_finger]
      weight: 0.35
      object:
        id: can
goal_constraints:
  - joint_constraints:
      - {joint_name: shoulder, position: 1.25, tolerance_above: 1e-2, tolerance_below: 0}
      - {joint_name: elbow, position: -2}
  - position_constraints:
      - header: {frame_id: table}
        link_name: hand
        target_point_offset: [0, 0, 0.1]
        constraint_region:
          primitives: [{type: sphere, dimensions: [0.005]}]
          primitive_poses: [{position: [0.1, 0.2, 0.3]}]
    orientation_constraints:
      - header: {frame_id: world}
        link_name: hand
        orientation: [1, 0, 0, 0]
        absolute_x_axis_tolerance: 0.01
        absolute_y_axis_tolerance: 0.02
        absolute_z_axis_tolerance: 3
        parameterization: 1
