# A moveit_msgs/PlanningScene: an arm on a table, with a divider between a bin and a rack.
# Metres, in the frame of the arm's base. It suits both the Panda and the FR3.
name: workcell
world:
  collision_objects:
    - id: table
      pose: {position: [0.3, 0, -0.03]}
      primitives: [{type: box, dimensions: [1.2, 1.5, 0.04]}]

    - id: divider
      pose: {position: [0.68, 0, 0.19]}
      primitives: [{type: box, dimensions: [0.4, 0.03, 0.4]}]

    - id: bin
      pose: {position: [0.5, -0.42, -0.01]}
      primitives:
        - {type: box, dimensions: [0.4, 0.32, 0.01]}
        - &long {type: box, dimensions: [0.4, 0.01, 0.12]}
        - *long
        - &short {type: box, dimensions: [0.01, 0.32, 0.12]}
        - *short
      primitive_poses:
        - position: [0, 0, 0.005]
        - position: [0, -0.155, 0.06]
        - position: [0, 0.155, 0.06]
        - position: [-0.195, 0, 0.06]
        - position: [0.195, 0, 0.06]

    - id: rack
      pose: {position: [0.35, 0.62, -0.01]}
      primitives:
        - &board {type: box, dimensions: [0.6, 0.24, 0.02]}
        - *board
        - &side {type: box, dimensions: [0.02, 0.24, 0.56]}
        - *side
      primitive_poses:
        - position: [0, 0, 0.2]
        - position: [0, 0, 0.55]
        - position: [-0.31, 0, 0.28]
        - position: [0.31, 0, 0.28]

    - id: can
      pose: {position: [0.5, 0.25, 0.05]}
      primitives: [{type: cylinder, dimensions: [0.12, 0.03]}]
