# A moveit_msgs/PlanningScene: three parts lie in a bin, beside a tray for them.
name: bin picking
robot_state:
  joint_state:
    name: [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6, panda_joint7]
    position: [0, -0.785, 0, -2.356, 0, 1.571, 0.785]
world:
  collision_objects:
    - id: bench
      primitives: [{type: box, dimensions: [1.15, 1.2, 0.04]}]
      primitive_poses: [{position: [0.33, 0, -0.03]}]
    - id: bin
      pose: {position: [0.5, -0.25, 0]}
      primitives:
        - {type: box, dimensions: [0.46, 0.4, 0.01]}
        - &long {type: box, dimensions: [0.46, 0.01, 0.12]}
        - *long
        - &short {type: box, dimensions: [0.01, 0.4, 0.12]}
        - *short
      primitive_poses:
        - {position: [0, 0, -0.005]}
        - {position: [0, -0.195, 0.06]}
        - {position: [0, 0.195, 0.06]}
        - {position: [-0.225, 0, 0.06]}
        - {position: [0.225, 0, 0.06]}
    - id: tray
      pose: {position: [0.48, 0.28, 0]}
      primitives: [{type: box, dimensions: [0.3, 0.24, 0.01]}]
      primitive_poses: [{position: [0, 0, -0.005]}]
    - id: part_a
      pose: {position: [0.4, -0.31, 0.026], orientation: [0, 0, 0.105, 0.994]}
      primitives: &part [{type: box, dimensions: [0.06, 0.04, 0.05]}]
      primitive_poses: &centred [{position: [0, 0, 0]}]
    - id: part_b
      pose: {position: [0.52, -0.24, 0.026], orientation: [0, 0, 0.423, 0.906]}
      primitives: *part
      primitive_poses: *centred
    - id: part_c
      pose: {position: [0.62, -0.29, 0.026], orientation: [0, 0, -0.131, 0.991]}
      primitives: *part
      primitive_poses: *centred
