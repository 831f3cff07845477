# A task file, for `stride task` and `stride train`. Metres, radians and kilograms.
version: 1
scene: task_scene.yaml
skills: [pick, place, open, close]

drawers:
  - id: drawer
    frame: cabinet
    travel: [-0.24, 0, 0]
    handle: [0.64, 0, 0.16]
    pitch: 1.4
    approach: [0, 0, -0.07]
    width: 0.02

stations:
  # The hand comes into the shelf from the front, and a little from above.
  - {id: front_left, area: shelf, frame: shelf, position: [0.59, 0.13, 0.044], approach: &near [0.12, 0, -0.04]}
  - {id: front_right, area: shelf, frame: shelf, position: [0.59, -0.13, 0.044], approach: *near}
  - {id: back_left, area: shelf, frame: shelf, position: [0.72, 0.13, 0.044], approach: &far [0.24, 0, -0.05]}
  - {id: back_right, area: shelf, frame: shelf, position: [0.72, -0.13, 0.044], approach: *far}
  - {id: top_left, area: shelf, frame: shelf, position: [0.6, 0.13, 0.494], approach: *near}
  - {id: top_right, area: shelf, frame: shelf, position: [0.6, -0.13, 0.494], approach: *near}
  - {id: drawer_left, drawer: drawer, frame: cabinet, position: [0.86, 0.07, 0.064], approach: &down [0, 0, -0.17]}
  - {id: drawer_right, drawer: drawer, frame: cabinet, position: [0.86, -0.07, 0.064], approach: *down}
  - {id: table, position: [0.62, 0.04, -0.006]}

objects:
  - {id: can_a, kind: can, mass: 0.3, width: 0.054, height: 0.09, pitch: 0.9}
  - {id: can_b, kind: can, mass: 0.3, width: 0.054, height: 0.09, pitch: 0.9}
  - {id: box, mass: 0.2, width: 0.05, height: 0.145, pitch: 0.9}
  - {id: jar, mass: 0.25, width: 0.05, height: 0.08, pitch: 0.9}
