"""`stride bench gold`: the TDP paper's gold-picking mazes, for a robot of two sliding joints."""
