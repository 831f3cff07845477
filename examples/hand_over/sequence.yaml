# A moveit_msgs/MotionSequenceRequest: the left arm picks up the baton and hands it to the right, which sets it
# down beyond the divider. A move for one arm's group leaves the other standing.
items:
  - name: to the baton
    req:
      group_name: left_fr3_arm
      approach: {shift: [0, 0, -0.1]}
      goal_constraints:
        - position_constraints:
            - constraint_region:
                primitives: &exact [{type: sphere, dimensions: [0.001]}]
                primitive_poses: [{position: [0.45, 0.63, 0.015]}]
          orientation_constraints: [{orientation: &across [0.7071068, 0.7071068, 0, 0]}]

  - grasp: {object_id: baton, width: 0.03, mass: 0.3, tool: left_fr3_hand_tcp}

  - name: meet
    req:
      group_name: both_arms
      goal_constraints:
        - position_constraints:
            - link_name: left_fr3_hand_tcp
              constraint_region: {primitives: *exact, primitive_poses: [{position: [0.45, 0.13, 0.35]}]}
            - link_name: right_fr3_hand_tcp
              constraint_region: {primitives: *exact, primitive_poses: [{position: [0.45, -0.13, 0.42]}]}
          orientation_constraints:
            - {link_name: left_fr3_hand_tcp, orientation: *across}
            - {link_name: right_fr3_hand_tcp, orientation: *across}

  - name: onto the baton
    req:
      group_name: right_fr3_arm
      planner_id: LIN
      goal_constraints:
        - position_constraints:
            - constraint_region: {primitives: *exact, primitive_poses: [{position: [0.45, -0.13, 0.35]}]}

  - grasp: {object_id: baton, width: 0.03, tool: right_fr3_hand_tcp}
  - release: {tool: left_fr3_hand_tcp}

  - name: off the baton
    req:
      group_name: left_fr3_arm
      planner_id: LIN
      goal_constraints:
        - position_constraints:
            - constraint_region: {primitives: *exact, primitive_poses: [{position: [0.45, 0.13, 0.42]}]}

  - name: part
    req:
      group_name: both_arms
      goal_constraints:
        - position_constraints:
            - link_name: left_fr3_hand_tcp
              constraint_region: {primitives: *exact, primitive_poses: [{position: [0.35, 0.45, 0.45]}]}
            - link_name: right_fr3_hand_tcp
              constraint_region: {primitives: *exact, primitive_poses: [{position: [0.45, -0.63, 0.015]}]}
          orientation_constraints: [{link_name: right_fr3_hand_tcp, orientation: *across}]

  - release: {tool: right_fr3_hand_tcp}
