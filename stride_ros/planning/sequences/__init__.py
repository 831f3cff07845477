"""Sequences: blended moves with grasps, releases and dwells between them, planned as one request."""
