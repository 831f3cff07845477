"""Obstacles, held objects and their files."""
