"""Scenes and point clouds, in messages and files."""
