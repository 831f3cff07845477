"""Whole jobs: blended moves, process paths, pick and place, and a task."""
