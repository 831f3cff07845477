# A moveit_msgs/PlanningScene: five cartons wait on an infeed, beside an empty pallet.
name: palletising
robot_state:
  joint_state:
    name: [panda_joint1, panda_joint2, panda_joint3, panda_joint4, panda_joint5, panda_joint6, panda_joint7]
    position: [0, -0.785, 0, -2.356, 0, 1.571, 0.785]
world:
  collision_objects:
    - id: bench
      primitives: [{type: box, dimensions: [1.15, 1.3, 0.04]}]
      primitive_poses: [{position: [0.33, 0, -0.03]}]
    - id: infeed
      primitives: [{type: box, dimensions: [0.56, 0.14, 0.09]}]
      primitive_poses: [{position: [0.36, -0.4, 0.035]}]
    - id: pallet
      pose: {position: [0.48, 0.25, 0.02]}
      primitives: [{type: box, dimensions: [0.32, 0.22, 0.03]}]
      primitive_poses: [{position: [0, 0, -0.015]}]
    - id: carton_1
      pose: {position: [0.58, -0.4, 0.111]}
      primitives: &carton [{type: box, dimensions: [0.09, 0.05, 0.06]}]
      primitive_poses: &centred [{position: [0, 0, 0]}]
    - {id: carton_2, pose: {position: [0.47, -0.4, 0.111]}, primitives: *carton, primitive_poses: *centred}
    - {id: carton_3, pose: {position: [0.36, -0.4, 0.111]}, primitives: *carton, primitive_poses: *centred}
    - {id: carton_4, pose: {position: [0.25, -0.4, 0.111]}, primitives: *carton, primitive_poses: *centred}
    - {id: carton_5, pose: {position: [0.14, -0.4, 0.111]}, primitives: *carton, primitive_poses: *centred}
