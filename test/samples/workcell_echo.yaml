name: workcell
robot_state:
  joint_state:
    header:
      stamp: {sec: 12, nanosec: 5000}
      frame_id: ''
    name:
    - shoulder
    - elbow
    position:
    - 0.25
    - -1.5
    velocity: []
    effort:
    - .nan
    - .nan
  multi_dof_joint_state:
    joint_names:
    - virtual_joint
    transforms:
    - translation: {x: 0.0, y: 0.0, z: 0.0}
      rotation: {x: 0.0, y: 0.0, z: 0.0, w: 1.0}
    twist: []
    wrench: []
  attached_collision_objects: []
  is_diff: false
robot_model_name: arm
fixed_frame_transforms:
- header: {frame_id: base}
  child_frame_id: base
  transform:
    translation: {x: 0.0, y: 0.0, z: 0.0}
    rotation: {x: 0.0, y: 0.0, z: 0.0, w: 1.0}
allowed_collision_matrix:
  entry_names: [hand, can]
  entry_values:
  - enabled: [false, true]
  - enabled: [true, false]
  default_entry_names: []
  default_entry_values: []
link_padding:
- {link_name: hand, padding: 0.0}
link_scale:
- {link_name: hand, scale: 1.0}
object_colors:
- id: can
  color: {r: 1.0, g: 0.0, b: 0.0, a: 1.0}
world:
  collision_objects:
  - header: {frame_id: base}
    pose:
      position: {x: 0.5, y: 0.0, z: -0.02}
      orientation: {x: 0.0, y: 0.0, z: 0.6, w: 0.8}
    id: table
    type: {key: '', db: ''}
    primitives:
    - type: 1
      dimensions: [1.2, 0.8, 0.04]
      polygon: {points: []}
    primitive_poses:
    - position: {x: 0.0, y: 0.0, z: 0.0}
      orientation: {x: 0.0, y: 0.0, z: 0.0, w: 1.0}
    meshes: []
    mesh_poses: []
    planes: []
    plane_poses: []
    subframe_names: []
    subframe_poses: []
    operation: "\0"
  - header: {frame_id: base}
    id: can
    primitives:
    - type: 3
      dimensions: [0.12, 0.03]
    primitive_poses:
    - position: {x: 0.4, y: 0.1, z: 0.06}
      orientation: {x: 0.0, y: 0.0, z: 0.0, w: 0.0}
    operation: !!binary |
      AA==
  octomap:
    origin:
      position: {x: 0.0, y: 0.0, z: 0.0}
    octomap: {binary: false, id: '', resolution: 0.0, data: []}
is_diff: false
---
