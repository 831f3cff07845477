"""`stride bench tasks`: long-horizon goals on the arm, learned from demonstrations of short ones."""
