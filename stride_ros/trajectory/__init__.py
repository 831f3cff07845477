"""Splines, timing and certification."""
