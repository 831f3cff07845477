"""Supervising a motion on an arm, without ROS."""
