"""Motion planning: from a scene and a request to a certified trajectory. `planner.Planner` is the way in."""
