# The scene of task.yaml: a Panda between a shelf and a hollow cabinet whose drawer is shut.
# Each object stands 4 mm above what carries it, so that it can be lifted without being let touch anything.
name: drawer_shelf_task
allowed_collision_matrix:
  # The drawer runs on the cabinet's rails.
  entry_names: [cabinet, drawer]
  entry_values: [[false, true], [true, false]]
world:
  collision_objects:
    - id: bench
      primitives: [{type: box, dimensions: [1.5, 1.8, 0.04]}]
      primitive_poses: [{position: [0.4, 0, -0.03]}]

    # The cabinet and its drawer face the arm, from 40 degrees to its right.
    - id: cabinet
      pose: &right {orientation: [0, 0, -0.342, 0.9397]}
      primitives:
        - {type: box, dimensions: [0.28, 0.42, 0.05]}
        - {type: box, dimensions: [0.28, 0.42, 0.02]}
        - &panel {type: box, dimensions: [0.28, 0.02, 0.17]}
        - *panel
        - {type: box, dimensions: [0.01, 0.42, 0.24]}
      primitive_poses:
        - position: [0.84, 0, 0.015]
        - position: [0.84, 0, 0.22]
        - position: [0.84, -0.2, 0.125]
        - position: [0.84, 0.2, 0.125]
        - position: [0.985, 0, 0.11]

    # A floor, a front, two sides, a back and a handle.
    - id: drawer
      pose: *right
      primitives:
        - {type: box, dimensions: [0.27, 0.36, 0.01]}
        - {type: box, dimensions: [0.015, 0.4, 0.16]}
        - &wall {type: box, dimensions: [0.27, 0.01, 0.09]}
        - *wall
        - {type: box, dimensions: [0.01, 0.36, 0.09]}
        - {type: box, dimensions: [0.06, 0.02, 0.04]}
      primitive_poses:
        - position: [0.83, 0, 0.055]
        - position: [0.6875, 0, 0.125]
        - position: [0.83, -0.175, 0.105]
        - position: [0.83, 0.175, 0.105]
        - position: [0.96, 0, 0.105]
        - position: [0.65, 0, 0.16]

    # The shelf stands 50 degrees to the left.
    - id: shelf
      pose: &left {orientation: [0, 0, 0.4226, 0.9063]}
      primitives:
        - &board {type: box, dimensions: [0.28, 0.6, 0.02]}
        - *board
        - &side {type: box, dimensions: [0.28, 0.02, 0.62]}
        - *side
        - {type: box, dimensions: [0.01, 0.6, 0.62]}
      primitive_poses:
        - position: [0.68, 0, 0.03]
        - position: [0.68, 0, 0.48]
        - position: [0.68, -0.31, 0.3]
        - position: [0.68, 0.31, 0.3]
        - position: [0.825, 0, 0.3]

    - id: can_a
      pose: *left
      primitives: [&can {type: cylinder, dimensions: [0.11, 0.027]}]
      primitive_poses: [{position: [0.6, 0.13, 0.549]}]

    - id: can_b
      pose: *left
      primitives: [*can]
      primitive_poses: [{position: [0.72, -0.13, 0.099]}]

    # It stands in front of can_b, and is too tall for the drawer to shut on.
    - id: box
      pose: *left
      primitives: [{type: box, dimensions: [0.06, 0.05, 0.16]}]
      primitive_poses: [{position: [0.59, -0.13, 0.124]}]

    - id: jar
      pose: *left
      primitives: [{type: cylinder, dimensions: [0.1, 0.025]}]
      primitive_poses: [{position: [0.72, 0.13, 0.094]}]
