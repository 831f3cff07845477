"""Problems on which the optimiser fails from a straight line, and what the prior gains on them."""
