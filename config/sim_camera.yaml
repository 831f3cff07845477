# sim_camera_node's parameters in demo.launch.py, at their defaults. docs/reference/parameters.md describes them.
# The launch sets robot, mount and undeclared. To change the world, or to break the camera, while it runs:
#   ros2 param set /stride_demo/sim_camera_node undeclared /path/to/scene.yaml
#   ros2 param set /stride_demo/sim_camera_node silent true
/**:
  ros__parameters:
    # The picture's size [pixels], and clouds a second. More of either costs every node more.
    width: 240
    height: 180
    rate: 5.0
