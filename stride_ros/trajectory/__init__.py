"""Paths and trajectories: B-splines, time parameterisation, braking, and the certificate."""
