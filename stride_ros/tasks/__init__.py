"""Task and motion planning: long tasks, planned from demonstrations of short ones."""
