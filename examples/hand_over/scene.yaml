# A moveit_msgs/PlanningScene for --robot dual_fr3: a baton on the left arm's side of a table, a divider between
# the arms, and both arms in their ready state.
name: hand-over
robot_state:
  joint_state:
    name: [left_fr3_joint1, left_fr3_joint2, left_fr3_joint3, left_fr3_joint4, left_fr3_joint5, left_fr3_joint6, left_fr3_joint7,
           right_fr3_joint1, right_fr3_joint2, right_fr3_joint3, right_fr3_joint4, right_fr3_joint5, right_fr3_joint6, right_fr3_joint7]
    position: [0, -0.785, 0, -2.356, 0, 1.571, 0.785,
               0, -0.785, 0, -2.356, 0, 1.571, 0.785]
world:
  collision_objects:
    - id: table
      primitives: [{type: box, dimensions: [1.1, 2.0, 0.04]}]
      primitive_poses: [{position: [0.3, 0, -0.03]}]
    - id: divider
      primitives: [{type: box, dimensions: [0.6, 0.02, 0.24]}]
      primitive_poses: [{position: [0.5, 0, 0.11]}]
    - id: baton
      primitives: [{type: box, dimensions: [0.03, 0.32, 0.04]}]
      primitive_poses: [{position: [0.45, 0.5, 0.01]}]
