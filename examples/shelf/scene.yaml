# A moveit_msgs/PlanningScene: a Panda on a bench, before a shelf of two compartments.
# Metres, in the frame of the arm's base. Boxes give full sides; cylinders and cones [height, radius].
name: shelf
world:
  collision_objects:
    - id: bench
      primitives: [{type: box, dimensions: [1.15, 1.2, 0.04]}]
      primitive_poses: [{position: [0.33, 0, -0.03]}]

    # One object may have many shapes. They are placed within its pose.
    - id: shelf
      pose: {position: [0.72, 0, 0]}
      primitives:
        - &board {type: box, dimensions: [0.3, 0.9, 0.02]}
        - *board
        - *board
        - &side {type: box, dimensions: [0.3, 0.02, 0.8]}
        - *side
      primitive_poses:
        - position: [0, 0, 0.08]
        - position: [0, 0, 0.42]
        - position: [0, 0, 0.78]
        - position: [0, -0.46, 0.39]
        - position: [0, 0.46, 0.39]

    - id: tin
      primitives: [{type: cylinder, dimensions: [0.14, 0.045]}]
      primitive_poses: [{position: [0.68, -0.02, 0.5]}]

    - id: books
      primitives:
        - {type: box, dimensions: [0.17, 0.04, 0.24]}
        - {type: box, dimensions: [0.15, 0.05, 0.2]}
      primitive_poses:
        - position: [0.72, -0.42, 0.55]
        - position: [0.72, -0.37, 0.53]

    - id: ball
      primitives: [{type: sphere, dimensions: [0.06]}]
      primitive_poses: [{position: [0.7, 0.3, 0.15]}]

    - id: funnel
      primitives: [{type: cone, dimensions: [0.16, 0.06]}]
      primitive_poses: [{position: [0.7, 0.08, 0.17]}]
