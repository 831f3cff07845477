# A moveit_msgs/MotionPlanRequest with a pose for each hand: the arms reach across each other.
group_name: both_arms
goal_constraints:
  - position_constraints:
      - link_name: left_fr3_hand_tcp
        constraint_region:
          primitives: &exact [{type: sphere, dimensions: [0.001]}]
          primitive_poses: [{position: [0.55, -0.06, 0.35]}]
      - link_name: right_fr3_hand_tcp
        constraint_region: {primitives: *exact, primitive_poses: [{position: [0.25, 0.06, 0.35]}]}
    orientation_constraints:
      - {link_name: left_fr3_hand_tcp, orientation: [1, 0, 0, 0]}
      - {link_name: right_fr3_hand_tcp, orientation: [1, 0, 0, 0]}
