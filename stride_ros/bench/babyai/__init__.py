"""GenPlan on BabyAI, beside the figures of its authors."""
