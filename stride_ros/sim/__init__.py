"""A simulated Franka arm, its trajectory controller and its gripper. None of it imports ROS."""
