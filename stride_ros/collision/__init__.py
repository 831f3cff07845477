"""Sphere costs that steer a path, and exact distances that judge it."""
