"""`marker_node`: goals, obstacles and previews in RViz."""
