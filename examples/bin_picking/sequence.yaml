# Empty the bin onto the tray. Each part has the same candidates: the walls and the other parts rule some
# grasps out, and each part takes a place from those that follow.
items:
  - pick_and_place:
      object_id: part_b
      grasp_frame: part_b
      grasps: &grasps
        # From above, across the narrow side and then the wide one, with the hand either way round.
        - {pose: {position: [0, 0, 0.008], orientation: [1, 0, 0, 0]}, width: 0.04, score: 0.3}
        - {pose: {position: [0, 0, 0.008], orientation: [0, 1, 0, 0]}, width: 0.04, score: 0.3}
        - {pose: {position: [0, 0, 0.008], orientation: [0.7071, 0.7071, 0, 0]}, width: 0.06, score: 0.2}
        - {pose: {position: [0, 0, 0.008], orientation: [0.7071, -0.7071, 0, 0]}, width: 0.06, score: 0.2}
        # Leaning 25 degrees each way.
        - {pose: {position: [0, 0, 0.008], orientation: [0.9763, 0, 0.2164, 0]}, width: 0.04}
        - {pose: {position: [0, 0, 0.008], orientation: [0.9763, 0, -0.2164, 0]}, width: 0.04}
      place_frame: tray
      places: &places
        - {position: [-0.09, -0.06, 0.026]}
        - {position: [0, -0.06, 0.026]}
        - {position: [0.09, -0.06, 0.026]}
        - {position: [-0.09, 0.06, 0.026]}
        - {position: [0, 0.06, 0.026]}
        - {position: [0.09, 0.06, 0.026]}
      mass: 0.2
  - pick_and_place:
      {object_id: part_a, grasp_frame: part_a, grasps: *grasps, place_frame: tray, places: *places, mass: 0.2}
  - pick_and_place:
      {object_id: part_c, grasp_frame: part_c, grasps: *grasps, place_frame: tray, places: *places, mass: 0.2}
