# A table with a station on either side of a low divider. `stride bench recordings` guides the arm between them.
world:
  collision_objects:
    - id: table
      primitives: [{type: box, dimensions: [0.8, 1.5, 0.04]}]
      primitive_poses: [{position: [0.6, 0, -0.03], orientation: [0, 0, 0, 1]}]
    - id: divider
      primitives: [{type: box, dimensions: [0.2, 0.03, 0.1]}]
      primitive_poses: [{position: [0.42, 0, 0.04], orientation: [0, 0, 0, 1]}]
    - id: cabinet
      primitives: [{type: box, dimensions: [0.3, 0.2, 0.5]}]
      primitive_poses: [{position: [0.85, 0.6, 0.24], orientation: [0, 0, 0, 1]}]
