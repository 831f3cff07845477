# A scene as Robowflex writes it.
name: workcell
robot_state:
  joint_state:
    name: [shoulder, elbow]
    position: [0.25, -1.5]
  multi_dof_joint_state:
    joint_names: [virtual_joint]
    transforms: [{translation: [0, 0, 0], rotation: [0, 0, 0, 1]}]
allowed_collision_matrix:
  entry_names: [hand, can]
  entry_values:
    - [false, true]
    - [true, false]
world:
  collision_objects:
    - id: table
      primitives:
        - type: box
          dimensions: [1.2, 0.8, 0.04]
      primitive_poses:
        - position: [0.5, 0, -0.02]
          orientation: [0, 0, 0.6, 0.8]
    - id: can
      primitives:
        - type: cylinder
          dimensions: [0.12, 3e-2]
      primitive_poses:
        - position: [0.4, 0.1, 0.06]
          orientation: [0, 0, 0, 1]
