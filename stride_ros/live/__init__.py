"""The scene as it changes while a node runs, and what else serving requests needs. None of it imports ROS."""
