"""Blending: turn motions that each end at rest into one that does not stop between them."""
