"""Robot descriptions, limits and kinematics."""
