"""Recorded motions of an arm, as JointTrajectory files, CSV or bags."""
