"""`stride bench objectives`: the TDP paper's tasks on the Panda, and tasks that are like a maze."""
