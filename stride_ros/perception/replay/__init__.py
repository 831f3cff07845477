"""Replaying the cameras of a bag into an obstacle map."""
