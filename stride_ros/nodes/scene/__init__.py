"""The one versioned scene: planner_node's server, and the link that copies it to the other nodes."""
