# The four spheres that tests add to scene.yaml. No prior was trained with them.
# The layout is Motion Planning Diffusion's, from An Thai Le's torch_robotics (MIT License); see NOTICE.
name: panda_spheres_extra
world:
  collision_objects:
    - id: extra_spheres
      primitives: [&ball {type: sphere, dimensions: [0.15]},
                   *ball, *ball, *ball]
      primitive_poses:
        - position: [0.0, 0.5, 0.5]
        - position: [0.0, -0.5, 0.0]
        - position: [-0.25, -0.5, 0.5]
        - position: [-0.25, 0.0, 0.75]
