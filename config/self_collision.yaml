# The capsules that each built-in arm's own controller keeps apart. It stops the arm with
# self_collision_avoidance_violation when two of a pair overlap, well before the links touch.
# Ends are in the link's frame, radii include Franka's 3 cm margin, and units are metres.
# Links are named without the arm's prefix.
panda: &franka
  capsules:
    link0: [{start: [-0.09, 0, 0.06], end: [-0.06, 0, 0.06], radius: 0.09}]
    link1: [{start: [0, 0, -0.333], end: [0, 0, -0.05], radius: 0.09}]
    link2: [{start: [0, 0, -0.06], end: [0, 0, 0.06], radius: 0.09}]
    link3: [{start: [0, 0, -0.22], end: [0, 0, -0.07], radius: 0.09}]
    link4: [{start: [0, 0, -0.06], end: [0, 0, 0.06], radius: 0.09}]
    link5:
      - {start: [0, 0, -0.31], end: [0, 0, -0.21], radius: 0.09}
      - {start: [0, 0.08, -0.2], end: [0, 0.08, -0.06], radius: 0.055}
    link6: [{start: [0, 0, -0.07], end: [0, 0, 0.01], radius: 0.08}]
    link7:
      - {start: [0, 0, -0.06], end: [0, 0, 0.08], radius: 0.07}
      - {start: [0.038891, 0.038891, 0.082], end: [0.045962, 0.045962, 0.082], radius: 0.06}
    hand:
      - {start: [0, -0.05, 0.04], end: [0, 0.05, 0.04], radius: 0.07}
      - {start: [0, -0.05, 0.1], end: [0, 0.05, 0.1], radius: 0.05}
  pairs:
    link0: [link5, link6, link7, hand]
    link1: [link5, link6, link7, hand]
    link2: [link5, link6, link7, hand]
    link3: [link7, hand]
fr3: *franka
