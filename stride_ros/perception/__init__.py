"""From depth cameras' raw clouds to obstacles, without ROS."""
