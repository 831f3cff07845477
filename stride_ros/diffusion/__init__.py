"""The diffusion prior over paths."""
