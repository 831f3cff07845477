"""`stride bench objectives`: the three tasks of the TDP paper, on the Panda among obstacles."""
