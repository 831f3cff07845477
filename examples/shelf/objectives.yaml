# Wishes for request.yaml's motion, whose scores add. Metres, in the frame of the arm's base.
objectives:
  # Show the can to a scanner on the way.
  - name: pass_through
    points: [[0.35, -0.05, 0.6]]

  # Give a lamp room, where that costs little.
  - name: keep_away
    weight: 0.5
    distance: 0.15
    primitives: [{type: sphere, dimensions: [0.06]}]
    primitive_poses: [{position: [0.3, 0.42, 0.75]}]
