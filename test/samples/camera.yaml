image_width: 16
image_height: 12
camera_name: wrist
camera_matrix:
  rows: 3
  cols: 3
  data: [20.0, 0, 7.5, 0, 20.0, 5.5, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [0.05, -0.02, 0.001, 0.002, 0]
