# A moveit_msgs/MotionSequenceRequest: lay a bead of glue at 0.1 m/s, then set a block on the plate.
# `name`, `grasp`, `release`, `dwell`, `retreat` and `approach` are Stride's own keys.
items:
  - name: to the seam
    blend_radius: 0.01
    req:
      planner_id: PTP
      start_state:
        joint_state:
          name: [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6, panda_joint7]
          position: [0, -0.785, 0, -2.356, 0, 1.571, 0.785]
      goal_constraints:
        - position_constraints:
            - constraint_region:
                primitives: &exact [{type: sphere, dimensions: [0.001]}]
                primitive_poses: [{position: [0.43, 0.13, 0.035]}]
          orientation_constraints: &down [{orientation: [1, 0, 0, 0]}]

  - name: glue
    blend_radius: 0.01
    req:
      planner_id: LIN
      max_cartesian_speed: 0.1
      goal_constraints:
        - position_constraints:
            - constraint_region: {primitives: *exact, primitive_poses: [{position: [0.53, 0.13, 0.035]}]}
          orientation_constraints: *down

  - name: glue the bend
    blend_radius: 0.01
    req:
      planner_id: CIRC
      max_cartesian_speed: 0.1
      path_constraints:
        name: interim  # or center
        position_constraints: [{constraint_region: {primitive_poses: [{position: [0.59, 0.19, 0.035]}]}}]
      goal_constraints:
        - position_constraints:
            - constraint_region: {primitives: *exact, primitive_poses: [{position: [0.53, 0.25, 0.035]}]}
          orientation_constraints: *down

  - name: to the block
    req:
      retreat: {shift: [0, 0, 0.05]}
      approach: {shift: [0, 0, -0.1]}
      goal_constraints:
        - position_constraints:
            - constraint_region: {primitives: *exact, primitive_poses: [{position: [0.45, -0.3, 0.03]}]}
          orientation_constraints: *down

  - grasp: {object_id: block, width: 0.04, force: 20, mass: 0.2}

  - name: carry
    req:
      retreat: {shift: [0, 0, 0.1]}
      approach: {shift: [0, 0, -0.1]}
      goal_constraints:
        - position_constraints:
            - constraint_region: {primitives: *exact, primitive_poses: [{position: [0.48, 0.13, 0.05]}]}
          orientation_constraints: *down

  - dwell: 0.5  # s

  - release: {}

  - name: leave
    req:
      planner_id: LIN
      goal_constraints:
        - position_constraints:
            - constraint_region: {primitives: *exact, primitive_poses: [{position: [0.48, 0.13, 0.2]}]}
          orientation_constraints: *down
