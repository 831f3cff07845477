"""Mesh files. trimesh reads every format; a module for each format gives it only what it reads correctly."""
