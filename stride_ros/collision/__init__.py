"""Collision checking: spheres give the optimiser's cost, and convex hulls the exact distances that decide."""
