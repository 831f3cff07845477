# A Panda's scene with every kind of shape, some of which are in the way.
robot_state:
  joint_state: {name: [panda_finger_joint1], position: [0.03]}
  attached_collision_objects:
    - link_name: panda_hand
      weight: 0.3
      touch_links: [panda_hand, panda_leftfinger, panda_rightfinger]
      object:
        id: can
        primitives: [{type: cylinder, dimensions: [0.08, 0.02]}]
        primitive_poses: [{position: [0, 0, 0.13]}]
link_padding: [{link_name: panda_link5, padding: 0.01}]
allowed_collision_matrix:
  entry_names: [panda_link0, floor]
  entry_values: [[false, true], [true, false]]
world:
  collision_objects:
    - id: floor
      planes: [{coef: [0, 0, 1, 0.01]}]
    - id: post
      pose: {position: [0.3, 0.2, 0.1], orientation: [0, 0, 0.6, 0.8]}
      primitives:
        - {type: box, dimensions: [0.04, 0.04, 0.7]}
        - {type: sphere, dimensions: [0.03]}
        - {type: cone, dimensions: [0.1, 0.05]}
      primitive_poses: [{}, {position: [0, 0, 0.35]}, {position: [0.2, 0, 0]}]
      subframe_names: [top]
      subframe_poses: [{position: [0, 0, 0.4]}]
    - id: chip
      header: {frame_id: post/top}
      meshes:
        - vertices: [[0, 0, 0], [0.02, 0, 0], [0, 0.02, 0], [0, 0, 0.02]]
          triangles: [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]
