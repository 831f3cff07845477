"""`planner_node`. What needs moveit_msgs is in `nodes.moveit`."""
