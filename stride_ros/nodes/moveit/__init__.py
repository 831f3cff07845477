"""MoveIt's actions, services and topics on `planner_node`."""
