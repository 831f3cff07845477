"""Pictures: one drawing list, shown as a PNG by `picture`, by `browser`, and in RViz by `nodes.drawing`."""
