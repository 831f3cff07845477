"""What an interactive viewer shows and lets its user do, without ROS."""
