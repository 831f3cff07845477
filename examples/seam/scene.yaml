# A moveit_msgs/PlanningScene: a plate that lies 2 cm below the fingertips at the start of path.yaml.
world:
  collision_objects:
    - id: plate
      primitives: [{type: box, dimensions: [0.3, 0.4, 0.02]}]
      primitive_poses: [{position: [0.5, 0, 0.365]}]
