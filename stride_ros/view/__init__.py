"""What RViz shows and what its menus do, without ROS."""
