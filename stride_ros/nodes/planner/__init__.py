"""The parts of `planner_node` that need no moveit_msgs."""
