# Stack five cartons in two layers, 4 mm apart, and keep them upright on the way.
items:
  - pick_and_place: &lower_layer
      object_id: carton_1
      grasp_frame: carton_1
      grasps:
        - {pose: {position: [0, 0, 0.01], orientation: [1, 0, 0, 0]}, width: 0.05}
        - {pose: {position: [0, 0, 0.01], orientation: [0, 1, 0, 0]}, width: 0.05}
      place_frame: pallet
      places: [{position: [-0.094, 0, 0.031]}, {position: [0, 0, 0.031]}, {position: [0.094, 0, 0.031]}]
      mass: 0.5
      max_tilt: 0.2
  - pick_and_place: {<<: *lower_layer, object_id: carton_2, grasp_frame: carton_2}
  - pick_and_place: {<<: *lower_layer, object_id: carton_3, grasp_frame: carton_3}
  - pick_and_place: &upper_layer
      <<: *lower_layer
      object_id: carton_4
      grasp_frame: carton_4
      places: [{position: [-0.047, 0, 0.092]}, {position: [0.047, 0, 0.092]}]
  - pick_and_place: {<<: *upper_layer, object_id: carton_5, grasp_frame: carton_5}
