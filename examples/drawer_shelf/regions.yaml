# Where the tool works in scene.yaml, for `stride train --regions`. Each region is a box, by its centre and
# its full sides. `approach` is the way that the tool points there, in the base frame.
regions:
  - id: drawer
    position: [0.406, -0.341, 0.17]
    orientation: [0, 0, -0.342, 0.9397]
    size: [0.18, 0.22, 0.08]
    approach: [0, 0, -1]

  - id: lower_shelf
    position: [0.424, 0.506, 0.27]
    orientation: [0, 0, 0.4226, 0.9063]
    size: [0.16, 0.44, 0.14]
    approach: [0.643, 0.766, 0]

  - id: upper_shelf
    position: [0.424, 0.506, 0.61]
    orientation: [0, 0, 0.4226, 0.9063]
    size: [0.16, 0.44, 0.14]
    approach: [0.643, 0.766, 0]
