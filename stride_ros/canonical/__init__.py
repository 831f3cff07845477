"""Canonicalisation: the angle about the base between a scene and the one that a prior was trained in."""
