# A moveit_msgs/PlanningScene: a Panda on a bench, between a cabinet with an open drawer and a shelf.
# Metres, in the frame of the arm's base. Boxes give full sides.
name: drawer_shelf
world:
  collision_objects:
    - id: bench
      primitives: [{type: box, dimensions: [1.3, 1.8, 0.04]}]
      primitive_poses: [{position: [0.3, 0, -0.03]}]

    # The cabinet and its drawer face the arm, from 40 degrees to its right.
    - id: cabinet
      pose: &right {orientation: [0, 0, -0.342, 0.9397]}
      primitives: [{type: box, dimensions: [0.3, 0.42, 0.45]}]
      primitive_poses: [{position: [0.83, 0, 0.215]}]

    - id: drawer
      pose: *right
      primitives:
        - {type: box, dimensions: [0.3, 0.36, 0.01]}
        - {type: box, dimensions: [0.015, 0.4, 0.16]}
        - &wall {type: box, dimensions: [0.3, 0.01, 0.13]}
        - *wall
      primitive_poses:
        - position: [0.53, 0, 0.1]
        - position: [0.375, 0, 0.165]
        - position: [0.53, -0.18, 0.165]
        - position: [0.53, 0.18, 0.165]

    # The shelf stands 50 degrees to the left.
    - id: shelf
      pose: {orientation: [0, 0, 0.4226, 0.9063]}
      primitives:
        - &board {type: box, dimensions: [0.28, 0.6, 0.02]}
        - *board
        - *board
        - &side {type: box, dimensions: [0.28, 0.02, 0.82]}
        - *side
        - {type: box, dimensions: [0.01, 0.6, 0.82]}
      primitive_poses:
        - position: [0.7, 0, 0.12]
        - position: [0.7, 0, 0.46]
        - position: [0.7, 0, 0.8]
        - position: [0.7, -0.31, 0.4]
        - position: [0.7, 0.31, 0.4]
        - position: [0.845, 0, 0.4]
