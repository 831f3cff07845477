"""What users want of a motion besides its goal."""
