# What stands in the demo without the planner being told. Only the simulated camera shows it.
name: undeclared
world:
  collision_objects:
    - id: carton
      pose: {position: [0.1, -0.55, 0.1]}
      primitives: [{type: box, dimensions: [0.14, 0.14, 0.22]}]
