"""Default settings of task planning. The command line shows them without loading the planner."""

SAMPLES = 512
"""The most short plans that are drawn from the model for one goal."""
TIMEOUT = 20.0
"""The time allowed for planning one goal [s]."""
TRAINING_STEPS = 3000
"""The batches that a task's model is trained on."""
