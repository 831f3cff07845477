"""Long goals on the arm, from demonstrations of short ones."""
