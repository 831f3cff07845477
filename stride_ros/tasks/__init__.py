"""Long tasks, planned from demonstrations of short ones."""
