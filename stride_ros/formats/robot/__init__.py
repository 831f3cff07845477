"""Readers of a robot's description: URDF, SRDF and MoveIt's joint_limits.yaml."""
