"""GenPlan on continuous actions: a skill that is learned from arrays, and acts without torch."""
