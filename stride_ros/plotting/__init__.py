"""Pictures: one drawing list, which `picture` renders as a PNG and `nodes.drawing` as RViz markers."""
