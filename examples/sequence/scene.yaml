# A moveit_msgs/PlanningScene: a Panda on a bench, with a plate and a block to glue onto it.
name: gluing
world:
  collision_objects:
    - id: bench
      primitives: [{type: box, dimensions: [1.15, 1.2, 0.04]}]
      primitive_poses: [{position: [0.33, 0, -0.03]}]
    - id: plate
      primitives: [{type: box, dimensions: [0.24, 0.24, 0.02]}]
      primitive_poses: [{position: [0.5, 0.2, 0]}]
    - id: block
      primitives: [{type: box, dimensions: [0.04, 0.04, 0.06]}]
      primitive_poses: [{position: [0.45, -0.3, 0.02]}]
