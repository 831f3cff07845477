# The ten spheres that the panda_spheres prior was trained among. There is no floor.
# The layout is Motion Planning Diffusion's, from An Thai Le's torch_robotics (MIT License); see NOTICE.
name: panda_spheres
world:
  collision_objects:
    - id: spheres
      primitives: [&ball {type: sphere, dimensions: [0.15]},
                   *ball, *ball, *ball, *ball, *ball, *ball, *ball, *ball, *ball]
      primitive_poses:
        - position: [-0.4, 0.4, 0.85]
        - position: [-0.45, -0.35, 0.45]
        - position: [-0.55, 0.25, 0.0]
        - position: [0.55, 0.45, 0.0]
        - position: [0.65, 0.45, 0.55]
        - position: [0.75, -0.5, 0.25]
        - position: [0.3, -0.45, 0.5]
        - position: [0.45, 0.1, 0.9]
        - position: [0.1, -0.4, 0.0]
        - position: [0.1, 0.55, 0.35]
